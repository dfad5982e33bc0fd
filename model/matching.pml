/* Matching among held sends: the ten rules, as src/p2p/credit/held.c, match/ask.c, match/probe.c and
 * cancel.c have them, with the table of probe patterns and matched probes.
 *
 * Senders and a receiver run every program within the limits below, in one context. Credit may come
 * at any moment or never, which covers every budget; credit.pml checks how it is lent. Checked:
 *   - a message is received at most once, by the earliest receive that matches it, and never before
 *     an earlier message of its sender that this receive matches;
 *   - a probe reports what the next receive would get;
 *   - when no frame is in flight, every match that is possible has happened, every kept probe has
 *     found what is there, and no MPI_Improbe still waits;
 *   - probes go on for ever, with any patterns, and the table forgets the unanswered ones at any
 *     moment at which all holders have answered;
 *   - with ENDLESS programs, a receive that can match does not wait for ever.
 *
 * The code numbers receives and probes for ever. Here they are known by their place in one list, so
 * that endless programs have finitely many states.
 *
 * BREAK_RULE_9 takes an offer for any receive that matches it.
 * BREAK_HOLD sends HOLD only for the first held send.
 * BREAK_AGAIN does not ask for a tag again after an offer. Each must fail. */

#ifndef SENDERS
#define SENDERS 1
#endif
#ifndef SENDS /* in all; in an ENDLESS program, unmatched at a time */
#define SENDS 3
#endif
#ifndef RECEIVES /* likewise */
#define RECEIVES 3
#endif
#ifndef PROBES /* patterns in the table at a time */
#define PROBES 0
#endif
#ifndef SEND_CANCELS
#define SEND_CANCELS 0
#endif
#ifndef RECEIVE_CANCELS
#define RECEIVE_CANCELS 0
#endif

#if SENDS > 3
#define LIST_ROOM SENDS
#else
#define LIST_ROOM 3
#endif
#include "lists.pml"

#define ANY 2 /* sources and tags are 0 and 1 */

mtype = { MESSAGE, HOLD, RELEASED, ASK, OFFER, NONE, TAKE, DECLINE, WITHDRAWN, CANCEL };
chan to_receiver[SENDERS] = [12] of { mtype, byte };
chan to_sender[SENDERS] = [2] of { mtype, byte };

/* What MPI says: the messages that are neither matched nor cancelled, in the order sent. */
List unmatched;
bit source_of[SENDS], tag_of[SENDS];
bool used[SENDS];

typedef Holding {
    List sends;
    byte offered = NOWHERE, offered_tag; /* the receiver may have taken it, and reset its tag */
    bool declined, cancelling
}
Holding holding[SENDERS];

typedef Entry {
    byte source, tag;
    bool probe, claim, watched;
    byte found /* a message's number plus one */
}
Entry entry[RECEIVES + PROBES];
byte entries;
List early;

typedef Holder {
    bool known, asking, wildcards_first;
    byte cursor, reason, asked;
    List tags
}
Holder holder[SENDERS];

byte sends_left = SENDS, receives_left = RECEIVES, probes_left = PROBES;
byte send_cancels_left = SEND_CANCELS, receive_cancels_left = RECEIVE_CANCELS;
bool claiming; /* MPI_Improbe waits */
bool watching, starving;

hidden byte m, other, e, i, s, h, fit, value, want_source, want_tag, got;
hidden mtype kind;

#define fits(source, tag, message) \
    ((source == ANY || source == source_of[message]) && (tag == ANY || tag == tag_of[message]))
#define entry_fits(index, message) fits(entry[index].source, entry[index].tag, message)
#define any_holder (holder[0].known || holder[SENDERS - 1].known)
#define quiet_with(sender) (len(to_receiver[sender]) == 0 && len(to_sender[sender]) == 0)

/* The earliest posted receive that matches an envelope, or `entries`. */
inline posted_find(result, from, with_tag)
{
    result = 0;
    do
    :: result < entries && (entry[result].probe ||
                            (entry[result].source != ANY && entry[result].source != from) ||
                            (entry[result].tag != ANY && entry[result].tag != with_tag)) ->
        result++
    :: else -> break
    od;
    skip
}

inline entry_append(is_probe)
{
    entry[entries].source = want_source;
    entry[entries].tag = want_tag;
    entry[entries].probe = is_probe;
    entries++
}

inline entry_remove(index)
{
    claiming = claiming && !entry[index].claim;
    watching = watching && !entry[index].watched;
    for (h : 0 .. SENDERS - 1) {
        holder[h].cursor = holder[h].cursor - (holder[h].cursor > index)
    }
    probes_left = probes_left + entry[index].probe;
    entries--;
    for (h : index .. entries) {
        entry[h].source = (h < entries -> entry[h + 1].source : 0);
        entry[h].tag = (h < entries -> entry[h + 1].tag : 0);
        entry[h].probe = (h < entries -> entry[h + 1].probe : 0);
        entry[h].claim = (h < entries -> entry[h + 1].claim : 0);
        entry[h].watched = (h < entries -> entry[h + 1].watched : 0);
        entry[h].found = (h < entries -> entry[h + 1].found : 0)
    }
    skip
}

inline entries_remove_where(condition)
{
    i = 0;
    do
    :: i < entries ->
        if
        :: condition -> entry_remove(i)
        :: else -> i++
        fi
    :: else -> break
    od;
    skip
}

inline message_end(message)
{
    list_remove(unmatched, message);
#ifdef ENDLESS
    used[message] = false;
    source_of[message] = 0;
    tag_of[message] = 0;
    sends_left++
#endif
}

/* A receive or probe with this pattern is about to get `m`. */
inline check_order(of_source, of_tag)
{
    list_find(unmatched, other, source_of[other] == source_of[m] && fits(of_source, of_tag, other));
    assert(other == m)
}

inline match_posted()
{
    check_order(entry[e].source, entry[e].tag);
    message_end(m);
    entry_remove(e);
#ifdef ENDLESS
    receives_left++
#endif
}

inline tags_add(sender, new_tag)
{
    list_find(holder[sender].tags, other, other == new_tag);
    if
    :: other == NOWHERE -> list_append(holder[sender].tags, new_tag)
    :: else
    fi
}

/* tag_is_wanted(). Leaves the receive or else the probe that wants the tag in `fit`. */
inline tag_is_wanted(sender, with_tag)
{
    posted_find(fit, sender, with_tag);
    if
    :: fit == entries ->
        fit = 0;
        do
        :: fit < entries && (!entry[fit].probe || entry[fit].found ||
                             (entry[fit].source != ANY && entry[fit].source != sender) ||
                             (entry[fit].tag != ANY && entry[fit].tag != with_tag)) -> fit++
        :: else -> break
        od
    :: else
    fi;
    skip
}

inline wildcards_next(sender)
{
    do
    :: !got && holder[sender].cursor < entries ->
        e = holder[sender].cursor;
        got = entry[e].source == ANY && !entry[e].found;
        holder[sender].reason = entry[e].tag;
        holder[sender].cursor++
    :: else -> break
    od;
    skip
}

inline holder_next_tag(sender)
{
    got = false;
    holder[sender].wildcards_first = !holder[sender].wildcards_first;
    if
    :: holder[sender].wildcards_first -> wildcards_next(sender)
    :: else
    fi;
    if
    :: !got && holder[sender].tags.count > 0 ->
        got = true;
        holder[sender].reason = holder[sender].tags.at[0];
        list_remove(holder[sender].tags, holder[sender].reason)
    :: else
    fi;
    wildcards_next(sender)
}

/* Rule 7: holder_ask(). */
inline holder_pump(sender)
{
    do
    :: holder[sender].known && !holder[sender].asking ->
        holder_next_tag(sender);
        if
        :: got -> tag_is_wanted(sender, holder[sender].reason)
        :: else -> holder[sender].reason = 0; holder[sender].wildcards_first = false; break
        fi;
        if
        :: fit < entries ->
            holder[sender].asking = true;
            holder[sender].asked = entry[fit].tag;
            to_sender[sender] ! ASK, entry[fit].tag
        :: else
        fi
    :: else -> break
    od;
    skip
}

/* holders_note_wanted(). */
inline holders_rouse()
{
    for (s : 0 .. SENDERS - 1) {
        if
        :: want_source == s && holder[s].known -> tags_add(s, want_tag)
        :: else
        fi;
        holder_pump(s)
    }
    skip
}

inline probes_forget(sender)
{
    entries_remove_where(entry[i].probe &&
                         (!any_holder || (entry[i].found && source_of[entry[i].found - 1] == sender)))
}

/* A cancellation ends the wait of MPI_Improbe, which takes its receive back. */
inline note_withdrawal(sender)
{
    probes_forget(sender);
    entries_remove_where(entry[i].claim)
}

inline answer_end(sender)
{
    holder[sender].asking = false;
    holder[sender].asked = 0;
    holder_pump(sender)
}

inline holder_free(sender)
{
    do
    :: holder[sender].tags.count > 0 -> other = holder[sender].tags.at[0];
        list_remove(holder[sender].tags, other)
    :: else -> break
    od;
    holder[sender].known = false;
    holder[sender].asking = false;
    holder[sender].wildcards_first = false;
    holder[sender].cursor = 0;
    holder[sender].reason = 0;
    holder[sender].asked = 0;
    probes_forget(sender)
}

inline on_message()
{
    m = value;
    posted_find(e, source_of[m], tag_of[m]);
    if
    :: e < entries -> match_posted()
    :: else -> list_append(early, m)
    fi
}

/* Rule 8. */
inline on_hold(sender)
{
    if
    :: !holder[sender].known -> holder[sender].known = true; holder[sender].cursor = entries
    :: else
    fi;
    tag_is_wanted(sender, value);
    if
    :: fit < entries -> tags_add(sender, value); holder_pump(sender)
    :: else
    fi
}

inline on_released(sender)
{
    if
    :: holder[sender].known && !holder[sender].asking -> holder_free(sender)
    :: else
    fi
}

inline on_none(sender)
{
    assert(holder[sender].asking);
    if
    :: value == ANY -> holder_free(sender)
    :: else -> answer_end(sender)
    fi
}

#ifdef BREAK_RULE_9
#define in_order(tag, sender) true
#else
#define in_order(tag, sender) (tag != ANY || holder[sender].asked == ANY)
#endif

/* Rule 9. */
inline on_offer(sender)
{
    assert(holder[sender].asking);
    m = value;
    posted_find(e, sender, tag_of[m]);
    if
    :: e < entries && in_order(entry[e].tag, sender) -> to_sender[sender] ! TAKE, 0; match_posted()
    :: else ->
        to_sender[sender] ! DECLINE, 0;
        for (i : 0 .. entries - 1) {
            if
            :: e == entries && entry[i].probe && !entry[i].found && entry_fits(i, m) &&
               in_order(entry[i].tag, sender) -> entry[i].found = m + 1
            :: else
            fi
        }
    fi;
#ifndef BREAK_AGAIN
    tags_add(sender, holder[sender].reason);
#endif
    answer_end(sender)
}

inline on_cancel(sender)
{
    list_find(early, m, m == value);
    if
    :: m != NOWHERE -> list_remove(early, m); message_end(m); note_withdrawal(sender)
    :: else
    fi
}

/* A holding exists only while it has sends. */
inline holding_remove(sender, message)
{
    list_remove(holding[sender].sends, message);
    if
    :: holding[sender].sends.count == 0 ->
        to_receiver[sender] ! RELEASED, 0;
        holding[sender].declined = false
    :: else
    fi
}

inline held_cancel(sender)
{
    if
    :: holding[sender].offered == m -> holding[sender].cancelling = true /* rule 4 */
    :: else ->
        if
        :: holding[sender].declined -> to_receiver[sender] ! WITHDRAWN, 0
        :: else
        fi;
        holding_remove(sender, m);
        message_end(m)
    fi
}

/* Rule 3. */
inline on_ask(sender)
{
    assert(holding[sender].offered == NOWHERE);
    list_find(holding[sender].sends, m, fits(ANY, value, m));
    holding[sender].offered = m;
    if
    :: m != NOWHERE -> holding[sender].offered_tag = tag_of[m]; to_receiver[sender] ! OFFER, m
    :: else ->
        to_receiver[sender] ! NONE,
            (holding[sender].sends.count > 0 -> tag_of[holding[sender].sends.at[0]] : ANY)
    fi
}

inline on_verdict(sender)
{
    m = holding[sender].offered;
    assert(m != NOWHERE);
    holding[sender].offered = NOWHERE;
    holding[sender].offered_tag = 0;
    if
    :: kind == TAKE -> holding_remove(sender, m)
    :: else ->
        holding[sender].declined = SEND_CANCELS > 0;
        if
        :: holding[sender].cancelling -> held_cancel(sender)
        :: else
        fi
    fi;
    holding[sender].cancelling = false
}

/* Whether the watched receive could match. */
inline note_starving()
{
#ifdef ENDLESS
    starving = false;
    for (e : 0 .. entries - 1) {
        list_find(unmatched, m, entry[e].watched && entry_fits(e, m));
        starving = starving || m != NOWHERE
    }
#endif
    skip
}

/* Rules 1 and 2. A number that its sender still has on offer is not yet free. */
#define is_free(message) \
    (!used[message] && holding[0].offered != message && holding[SENDERS - 1].offered != message)

#define held_tag(sender, message) \
    ((message == holding[sender].offered) * holding[sender].offered_tag + \
     (message != holding[sender].offered) * tag_of[message])

inline send(sender, with_tag, has_credit)
{
    m = 0;
    do
    :: m < SENDS && !is_free(m) -> m++
    :: else -> break
    od;
    if
    :: m < SENDS ->
        sends_left--;
        used[m] = true;
        source_of[m] = sender;
        tag_of[m] = with_tag;
        list_append(unmatched, m);
        if
        :: has_credit && holding[sender].sends.count == 0 -> to_receiver[sender] ! MESSAGE, m
        :: else ->
#ifdef BREAK_HOLD
            list_find(holding[sender].sends, other, true);
#else
            list_find(holding[sender].sends, other, held_tag(sender, other) == with_tag);
#endif
            list_append(holding[sender].sends, m);
            if
            :: other == NOWHERE -> to_receiver[sender] ! HOLD, with_tag
            :: else
            fi
        fi
    :: else
    fi;
    note_starving()
}

/* Rules 6 and 10. */
inline receive(is_claim)
{
    entries_remove_where(entry[i].found && fits(want_source, want_tag, entry[i].found - 1));
    list_find(early, m, fits(want_source, want_tag, m));
    if
    :: m != NOWHERE ->
        check_order(want_source, want_tag);
        posted_find(e, source_of[m], tag_of[m]);
        assert(e == entries);
        list_remove(early, m);
        message_end(m);
#ifdef ENDLESS
        receives_left++
#endif
    :: else ->
        entry[entries].claim = is_claim;
        claiming = is_claim;
        entry_append(false);
        holders_rouse()
    fi
}

/* Only a cancellation that the receiver has yet to hear of excuses a message that is gone. */
inline check_sighting(of_source, of_tag)
{
    list_find(unmatched, other, other == m);
    if
    :: other == NOWHERE -> assert(to_receiver[source_of[m]] ?? [WITHDRAWN, 0])
    :: else ->
        check_order(of_source, of_tag);
        posted_find(fit, source_of[m], tag_of[m]);
        assert(fit == entries)
    fi
}

/* probe_look(). Leaves what it sees in `m`. */
inline probe_look()
{
    list_find(early, m, fits(want_source, want_tag, m));
    e = 0;
    do
    :: e < entries && !(entry[e].probe && entry[e].source == want_source && entry[e].tag == want_tag) ->
        e++
    :: else -> break
    od;
    if
    :: m == NOWHERE && e < entries && entry[e].found -> m = entry[e].found - 1
    :: m == NOWHERE && e == entries && any_holder && probes_left > 0 ->
        probes_left--;
        entry_append(true);
        holders_rouse()
    :: else
    fi;
    if
    :: m != NOWHERE -> check_sighting(want_source, want_tag)
    :: else
    fi
}

inline check_quiet()
{
    assert(!claiming);
    for (s : 0 .. SENDERS - 1) {
        assert(holder[s].known || holding[s].sends.count == 0)
    }
    for (e : 0 .. entries - 1) {
        if
        :: entry[e].found -> m = entry[e].found - 1; list_find(unmatched, other, other == m);
            assert(other == m)
        :: else ->
            list_find(unmatched, m, entry_fits(e, m));
            if
            :: m != NOWHERE -> /* a probe finds an early arrival without its entry */
                list_find(early, other, entry_fits(e, other));
                assert(entry[e].probe && other != NOWHERE)
            :: else
            fi
        fi
    }
    skip
}

active [SENDERS] proctype receiver_takes_frame()
{
end:
    do
    :: d_step {
           to_receiver[_pid] ? kind, value;
           if
           :: kind == MESSAGE -> on_message()
           :: kind == HOLD -> on_hold(_pid)
           :: kind == RELEASED -> on_released(_pid)
           :: kind == NONE -> on_none(_pid)
           :: kind == OFFER -> on_offer(_pid)
           :: kind == WITHDRAWN -> note_withdrawal(_pid)
           :: kind == CANCEL -> on_cancel(_pid)
           fi;
           note_starving()
       }
    od
}

active [SENDERS] proctype sender_takes_frame()
{
end:
    do
    :: d_step {
           to_sender[_pid - SENDERS] ? kind, value;
           if
           :: kind == ASK -> on_ask(_pid - SENDERS)
           :: else -> on_verdict(_pid - SENDERS)
           fi
       }
    od
}

#define choose_below(variable, limit) \
    if :: variable = 0 :: limit > 1 -> variable = 1 :: limit > 2 -> variable = 2 \
       :: limit > 3 -> variable = 3 :: limit > 4 -> variable = 4 fi

/* With one sender, naming it is the same as a wildcard. */
#define choose_pattern \
    choose_below(y, 3); if :: x = ANY :: SENDERS > 1 -> choose_below(x, SENDERS) fi

#ifdef ENDLESS /* a full ring keeps an endless sender waiting */
#define has_room(sender) (len(to_receiver[sender]) < 2)
#else
#define has_room(sender) true
#endif

active proctype programs()
{
    byte x, y, z;
    do
    :: atomic {
           if
           :: sends_left > 0 ->
               choose_below(x, SENDERS); choose_below(y, 2); choose_below(z, 2);
               d_step { if :: has_room(x) -> send(x, y, z) :: else fi }
           :: choose_below(x, SENDERS); /* rule 5: credit has come */
              d_step {
                  if
                  :: holding[x].sends.count > 0 && holding[x].offered == NOWHERE ->
                      m = holding[x].sends.at[0];
                      to_receiver[x] ! MESSAGE, m;
                      holding_remove(x, m)
                  :: else
                  fi
              }
           :: send_cancels_left > 0 && unmatched.count > 0 ->
               choose_below(x, unmatched.count);
               d_step {
                   send_cancels_left--;
                   m = unmatched.at[x];
                   s = source_of[m];
                   list_find(holding[s].sends, other, other == m);
                   if
                   :: other == m -> held_cancel(s)
                   :: else -> to_receiver[s] ! CANCEL, m
                   fi
               }
           :: receives_left > 0 && !claiming ->
               choose_pattern;
               d_step {
                   receives_left--; want_source = x; want_tag = y;
                   receive(false);
                   note_starving()
               }
           :: receive_cancels_left > 0 && entries > 0 && !claiming ->
               choose_below(x, entries);
               d_step {
                   if
                   :: !entry[x].probe ->
                       entry_remove(x);
#ifdef ENDLESS
                       receives_left++;
#else
                       receive_cancels_left--;
#endif
                       note_starving()
                   :: else
                   fi
               }
           :: PROBES > 0 && !claiming -> /* MPI_Iprobe, or if z, MPI_Improbe */
               choose_pattern; choose_below(z, 2);
               d_step {
                   want_source = x; want_tag = y;
                   probe_look();
                   if
                   :: z && m != NOWHERE && receives_left > 0 ->
                       receives_left--;
                       want_source = (SENDERS > 1 -> source_of[m] : ANY); want_tag = tag_of[m];
                       receive(true)
                   :: else
                   fi
               }
           :: PROBES > 0 && !holder[0].asking && !holder[SENDERS - 1].asking ->
               d_step { entries_remove_where(entry[i].probe && !entry[i].found) }
#ifdef ENDLESS
           :: !watching && entries > 0 ->
               d_step { watching = true; entry[entries - 1].watched = true; note_starving() }
#endif
           :: quiet_with(0) && quiet_with(SENDERS - 1) -> d_step { check_quiet() }
           fi;
           x = 0; y = 0; z = 0
       }
    od
}

#ifdef ENDLESS
ltl no_starving { []<> !starving }
#endif
