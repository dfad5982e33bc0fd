/* Lending the budget: src/p2p/credit/lender.c, and the sender's side in held.c.
 *
 * An envelope costs 1, and a whole message 1 to LARGEST. Senders send for ever, or stop; messages
 * are stored or matched on arrival, and held ones may be taken or cancelled at any moment. Windows
 * are left open: the receiver lends unasked whatever its rule could. The budget is any from 0 to
 * BUDGET. Checked:
 *   - what is stored and lent never exceeds the budget, and no message comes without credit;
 *   - when no frame is in flight, both sides agree on the credit, and a send is held only if stored
 *     messages leave no room for an envelope;
 *   - with FAIRNESS, and a receiver that keeps receiving, every request is answered.
 *
 * NO_RECALL never takes idle credit back, and LEND_TWICE forgets what is lent. Both must fail. */

#ifndef SENDERS
#define SENDERS 2
#endif
#ifndef BUDGET
#define BUDGET 3
#endif
#ifndef HELD /* at one sender */
#define HELD 1
#endif
#define LARGEST 2

#define LIST_ROOM SENDERS
#include "lists.pml"

mtype = { MESSAGE, REQUEST, RETURN, ANSWER, GRANT, RECALL };
chan to_receiver[SENDERS] = [BUDGET + 3] of { mtype, byte };
chan to_sender[SENDERS] = [BUDGET + 3] of { mtype, byte, byte };

typedef Sender {
    byte credit;
    bool requested;
    byte held, cost[HELD + 1]
}
Sender sender[SENDERS];

typedef Flow {
    byte lent, wanted;
    bool recalled
}
Flow flow[SENDERS];
List waiting;
byte budget, lent, stored;
byte stored_of_cost[LARGEST + 1];

hidden byte s, i, amount, refused, needed, too_much, first;
hidden mtype kind;

#define room (budget - stored)
#ifdef LEND_TWICE
#define unlent room
#else
#define unlent (room - lent)
#endif
#define MAX(a, b) ((a) > (b) -> (a) : (b))

inline credit_lend(to, how_much)
{
    flow[to].lent = flow[to].lent + how_much;
    lent = lent + how_much;
    assert(stored + lent <= budget)
}

inline borrowers_recall(except)
{
#ifndef NO_RECALL
    for (s : 0 .. SENDERS - 1) {
        if
        :: s != except && flow[s].lent > 0 && !flow[s].recalled ->
            flow[s].recalled = true;
            to_sender[s] ! RECALL, 0, 0
        :: else
        fi
    }
#endif
    skip
}

/* credit_serve() and request_answer(). A wide window adds half of what is unlent. */
inline credit_serve(wide)
{
    do
    :: waiting.count > 0 && room >= 1 ->
        first = waiting.at[0];
        too_much = flow[first].wanted > room;
        needed = MAX((too_much -> 1 : flow[first].wanted) - flow[first].lent, 0);
        if
        :: needed > 0 && needed > unlent -> borrowers_recall(first); break
        :: else ->
            amount = MAX(needed, (wide -> unlent / 2 : 0));
            credit_lend(first, amount);
            to_sender[first] ! ANSWER, amount, (too_much -> flow[first].wanted : 0);
            flow[first].wanted = 0;
            list_remove(waiting, first)
        fi
    :: else -> break
    od;
    skip
}

inline held_pop(who)
{
    sender[who].held--;
    for (i : 0 .. HELD - 1) {
        sender[who].cost[i] = sender[who].cost[i + 1]
    }
    skip
}

/* holding_release(). */
inline holding_release(who)
{
    do
    :: sender[who].held > 0 ->
        amount = sender[who].cost[0];
        if
        :: sender[who].credit < amount && (!refused || amount < refused || sender[who].credit < 1) ->
            if
            :: !sender[who].requested ->
                sender[who].requested = true;
                to_receiver[who] ! REQUEST, amount
            :: else
            fi;
            break
        :: else ->
            amount = (sender[who].credit >= amount -> amount : 1);
            sender[who].credit = sender[who].credit - amount;
            to_receiver[who] ! MESSAGE, amount;
            held_pop(who)
        fi
    :: else -> break
    od;
    skip
}

inline receiver_handle(from, matches, wide)
{
    to_receiver[from] ? kind, amount;
    if
    :: kind == MESSAGE ->
        assert(amount <= flow[from].lent);
        flow[from].lent = flow[from].lent - amount;
        lent = lent - amount;
        if
        :: !matches -> stored = stored + amount; stored_of_cost[amount]++
        :: else
        fi;
        if
        :: wide && waiting.count == 0 && unlent / 2 > 0 -> /* credit_top_up() */
            amount = unlent / 2;
            credit_lend(from, amount);
            to_sender[from] ! GRANT, amount, 0
        :: else
        fi
    :: kind == REQUEST ->
        assert(!flow[from].wanted);
        flow[from].wanted = amount;
        list_append(waiting, from);
        credit_serve(wide)
    :: kind == RETURN ->
        assert(flow[from].recalled && amount <= flow[from].lent);
        flow[from].lent = flow[from].lent - amount;
        lent = lent - amount;
        flow[from].recalled = false;
        credit_serve(wide)
    fi
}

inline receive_stored(of_cost)
{
    d_step {
        stored_of_cost[of_cost] > 0;
        stored_of_cost[of_cost]--;
        stored = stored - of_cost;
        credit_serve(false)
    }
}

proctype receiver_takes_frame(byte from)
{
    bool matches, wide;
end:
    do
    :: atomic {
           len(to_receiver[from]) > 0;
           if :: matches = false :: matches = true fi;
           if :: wide = false :: wide = true fi;
           d_step { receiver_handle(from, matches, wide); matches = false; wide = false }
       }
    od
}

proctype sender_takes_frame(byte who)
{
end:
    do
    :: d_step {
           to_sender[who] ? kind, amount, refused;
           if
           :: kind == RECALL ->
               to_receiver[who] ! RETURN, sender[who].credit;
               sender[who].credit = 0
           :: else ->
               sender[who].credit = sender[who].credit + amount;
               sender[who].requested = sender[who].requested && kind != ANSWER;
               holding_release(who)
           fi
       }
    od
}

proctype receiver_receives()
{
end:
    do
    :: receive_stored(1)
    :: receive_stored(2)
    od
}

inline send(who, its_cost)
{
    d_step {
        sender[who].held < HELD;
        sender[who].cost[sender[who].held] = its_cost;
        sender[who].held++;
        refused = 0;
        holding_release(who)
    }
}

#define quiet_with(who) (len(to_receiver[who]) == 0 && len(to_sender[who]) == 0)
#define sender_acts(who) \
    :: send(who, 1) \
    :: send(who, 2) \
    :: d_step { sender[who].held > 0; held_pop(who); refused = 0; holding_release(who) }

init
{
    atomic {
        select(budget : 0 .. BUDGET);
        for (s : 0 .. SENDERS - 1) {
            run receiver_takes_frame(s);
            run sender_takes_frame(s)
        }
        run receiver_receives()
    };
    do
    sender_acts(0)
    sender_acts(1)
#if SENDERS > 2
    sender_acts(2)
#endif
    :: d_step {
           quiet_with(0) && quiet_with(1) && quiet_with(SENDERS - 1);
           for (s : 0 .. SENDERS - 1) {
               assert(sender[s].credit == flow[s].lent);
               assert(sender[s].held == 0 || room < 1)
           }
           skip
       }
    :: break
    od
}

#ifdef FAIRNESS
ltl answered { []<> (flow[0].wanted == 0 || budget == 0) }
#endif
