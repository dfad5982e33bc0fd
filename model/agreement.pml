/* Agreement, as in src/comm/fault/agreement.c: ROUNDS votes and then the closing round, while up
 * to DEATHS members die between any two steps.
 *
 * Each survivor notes a death at a moment of its own, and loses the frames from the dead that it
 * has not yet taken. So a death in the middle of a step, with only some frames sent, is covered.
 *
 * Checks that the living never hold different decisions; that a decision has every member's ballot
 * or else names that member as dead; and that every survivor finishes and keeps nothing.
 *
 * Faults: NO_ASKING, FORGET_DECISION, NO_CLOSING_ROUND, SILENT_ONCE_CLOSED. */
#ifndef MEMBERS
#define MEMBERS 3
#endif
#ifndef FAN_OUT
#define FAN_OUT 2
#endif
#ifndef ROUNDS
#define ROUNDS 1
#endif
#ifndef DEATHS
#define DEATHS 2
#endif

#define BIT(member) (1 << (member))
#define ALL (BIT(MEMBERS) - 1)
#define LINK(from, to) links[(from) * MEMBERS + (to)]
#define CLOSING ROUNDS
#define CURRENT rounds[round % 2]
/* A ballot has a bit for each member that has voted, and above those a bit for each of the dead. */
#define VOTERS(ballot) ((ballot) & ALL)
#define DEAD(ballot) ((ballot) >> MEMBERS)

mtype = { BALLOT, ASK_DECISION, DECISION };
chan links[MEMBERS * MEMBERS] = [2 * ROUNDS + 3] of { mtype, byte, byte }; /* round, ballot */

typedef voting_round { byte merged, decision, heard, waiting, told };

byte dead, deaths, finished;
byte decisions[MEMBERS * ROUNDS];
hidden byte i, parent, top, passed, all_heard, number, ballot, kind;

inline send(to, what, its_round, its_ballot) {
    if
    :: !(dead & BIT(to)) -> LINK(own, to) ! what, its_round, its_ballot
    :: else
    fi
}

inline tell(to, what, its_ballot) {
    if
    :: !(CURRENT.told & BIT(to)) ->
        CURRENT.told = CURRENT.told | BIT(to);
        send(to, what, round, its_ballot)
    :: else
    fi
}

inline round_clear(which) {
    which.merged = 0; which.decision = 0; which.heard = 0; which.waiting = 0; which.told = 0
}

inline parent_find() {
    parent = own;
    do
    :: parent > 0 ->
        parent = (parent - 1) / FAN_OUT;
        if
        :: !(gone & BIT(parent)) -> break
        :: else
        fi
    :: else ->
        do
        :: gone & BIT(parent) -> parent++
        :: else -> break
        od;
        break
    od
}

/* `passed` has the members that the recursion goes through. */
inline members_heard() {
    all_heard = true;
    passed = 0;
    for (i : top .. MEMBERS - 1) {
        if
        :: i == top || (passed & BIT((i - 1) / FAN_OUT)) ->
            if
            :: i == own || (gone & BIT(i)) -> passed = passed | BIT(i)
            :: i != own && !((gone | CURRENT.heard) & BIT(i)) ->
                all_heard = false;
#ifndef NO_ASKING
                if
                :: gone -> tell(i, ASK_DECISION, 0)
                :: else
                fi
#endif
            :: else
            fi
        :: else
        fi
    }
}

inline round_advance() {
    parent_find();
    top = (parent == own -> 0 : own);
    members_heard();
    if
    :: all_heard ->
        CURRENT.merged = CURRENT.merged | BIT(own) | (round == CLOSING -> 0 : gone << MEMBERS);
        if
        :: parent == own -> CURRENT.decision = CURRENT.merged
        :: else -> tell(parent, BALLOT, CURRENT.merged)
        fi
    :: else
    fi
}

inline decision_check() {
    assert((VOTERS(latest) | DEAD(latest)) == ALL && !(DEAD(latest) & ~dead));
    decisions[own * ROUNDS + round] = latest;
    for (i : 0 .. MEMBERS - 1) {
        assert((dead & BIT(i)) || !decisions[i * ROUNDS + round] ||
               decisions[i * ROUNDS + round] == latest)
    }
}

inline agreement_free() {
    round_clear(rounds[0]);
    round_clear(rounds[1]);
    latest = 0;
    finished = finished | BIT(own)
}

inline round_end() {
    latest = CURRENT.decision;
    for (i : 0 .. MEMBERS - 1) {
        if
        :: CURRENT.waiting & BIT(i) -> send(i, DECISION, round, latest)
        :: else
        fi
    }
    round_clear(CURRENT);
    if
    :: round == CLOSING -> agreement_free()
    :: else ->
        decision_check();
#ifdef NO_CLOSING_ROUND
        if
        :: round + 1 == CLOSING -> agreement_free()
        :: else
        fi
#endif
    fi;
    round++;
    voting = false
}

inline advance() {
    posted = false;
    if
    :: !CURRENT.decision -> round_advance()
    :: else
    fi;
    if
    :: CURRENT.decision -> round_end()
    :: else
    fi
}

inline on_frame(from) {
    LINK(from, own) ? kind, number, ballot;
    if
    :: finished & BIT(own) ->
#ifndef SILENT_ONCE_CLOSED
        if
        :: kind != DECISION && number == CLOSING -> send(from, DECISION, number, ALL)
        :: else
        fi
#else
        skip
#endif
    :: !(finished & BIT(own)) && number < round ->
#ifndef FORGET_DECISION
        if
        :: kind != DECISION && number + 1 == round -> send(from, DECISION, number, latest)
        :: else
        fi
#else
        skip
#endif
    :: else ->
        assert(number <= round + 1);
#define ITS rounds[number % 2]
        if
        :: kind != DECISION -> ITS.waiting = ITS.waiting | BIT(from)
        :: kind == DECISION && !ITS.decision -> ITS.decision = ballot
        :: else
        fi;
        if
        :: kind == BALLOT -> ITS.heard = ITS.heard | BIT(from); ITS.merged = ITS.merged | ballot
        :: else
        fi;
        posted = voting
    fi
}

inline link_clear(link) {
    do
    :: len(link) > 0 -> link ? kind, number, ballot
    :: else -> break
    od
}

inline die() {
    dead = dead | BIT(own);
    deaths++;
    for (i : 0 .. MEMBERS - 1) { link_clear(LINK(i, own)) }
    for (i : 0 .. ROUNDS - 1) { decisions[own * ROUNDS + i] = 0 }
    agreement_free();
    round = 0; gone = 0; voting = false; posted = false
}

#define ALIVE !(dead & BIT(own))
#define STEPS_WITH(other)                                                                          \
    :: d_step { ALIVE && len(LINK(other, own)) > 0 -> on_frame(other); skip }                      \
    :: d_step { ALIVE && (dead & ~gone & BIT(other)) ->                                            \
                link_clear(LINK(other, own)); gone = gone | BIT(other); posted = voting }

active [MEMBERS] proctype member() {
    byte own = _pid, round, latest, gone;
    bool voting, posted;
    voting_round rounds[2];
end:
    do
    :: d_step { !voting && !(finished & BIT(own)) -> voting = true; advance(); skip }
    :: d_step { posted -> advance(); skip }
    :: d_step { ALIVE && deaths < DEATHS && finished != ALL -> die() }
    STEPS_WITH(0)
    STEPS_WITH(1)
    STEPS_WITH(2)
#if MEMBERS > 3
    STEPS_WITH(3)
#endif
    od
}

/* The deaths may stop at any moment. */
active proctype termination() {
    deaths = DEATHS;
    timeout -> assert(finished == ALL)
}
