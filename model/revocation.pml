/* Revoking, as in src/comm/fault/revocation.c, while up to DEATHS members die between any two
 * steps. As in agreement.pml, the frames of the dead may be lost.
 *
 * Member 0 revokes. A member may make the communicator late or never, and free it at any time.
 * Checks that once any survivor has revoked it, so has every survivor that still holds it.
 *
 * Faults: NO_PASSING_OVER, NO_SENDING_BACK, FORGET_EARLY_NEWS. */
#define MEMBERS 4
#ifndef DEATHS
#define DEATHS 2
#endif

#define BIT(member) (1 << (member))
#define LINK(from, to) links[(from) * MEMBERS + (to)]
#define ALIVE !(dead & BIT(own))
#define gone noted[own]
#define MEMBER_AT(places) ((own + (places)) % MEMBERS)

mtype = { QUICK, SURE, SENT_BACK };
chan links[MEMBERS * MEMBERS] = [3] of { mtype };

byte dead, deaths, noted[MEMBERS];
byte made = 1, holding = 1, revoked;
hidden byte i, kind;

inline send(to, what) {
    if
    :: !(dead & BIT(to)) -> LINK(own, to) ! what
    :: else
    fi
}

inline next_tell() {
    do
    :: distance++;
        if
        :: distance >= MEMBERS -> break
        :: distance < MEMBERS && !(gone & BIT(MEMBER_AT(distance))) ->
            send(MEMBER_AT(distance), SURE);
            break
        :: else
        fi
    od
}

inline next_pass_over(next) {
    if
    :: (revoked & BIT(own)) && distance < MEMBERS && MEMBER_AT(distance) == next -> next_tell()
    :: else
    fi
}

inline comm_revoke() {
    if
    :: !(revoked & BIT(own)) ->
        revoked = revoked | BIT(own);
        next_tell();
        i = 2;
        do
        :: i < MEMBERS && i > distance -> send(MEMBER_AT(i), QUICK); i = 2 * i
        :: i < MEMBERS && i <= distance -> i = 2 * i
        :: else -> break
        od
    :: else
    fi
}

inline comm_open() {
    made = made | BIT(own);
    holding = holding | BIT(own);
    if
    :: heard_early -> heard_early = false; comm_revoke()
    :: else
    fi
}

inline on_revoke(from) {
    LINK(from, own) ? kind;
    if
    :: kind == SENT_BACK -> next_pass_over(from)
    :: kind != SENT_BACK && (holding & BIT(own)) -> comm_revoke()
    :: kind != SENT_BACK && !((holding | revoked) & BIT(own)) ->
#ifndef FORGET_EARLY_NEWS
        heard_early = !(made & BIT(own));
#endif
        if
#ifndef NO_SENDING_BACK
        :: kind == SURE -> send(from, SENT_BACK)
#endif
        :: else
        fi
    :: else
    fi
}

inline link_clear(link) {
    do
    :: len(link) > 0 -> link ? kind
    :: else -> break
    od
}

inline on_ended(other) {
    link_clear(LINK(other, own));
    gone = gone | BIT(other);
#ifndef NO_PASSING_OVER
    next_pass_over(other)
#endif
}

inline die() {
    dead = dead | BIT(own);
    deaths++;
    made = made | BIT(own);
    holding = holding & ~BIT(own);
    revoked = revoked & ~BIT(own);
    for (i : 0 .. MEMBERS - 1) { link_clear(LINK(i, own)) }
    gone = 0; distance = 0; heard_early = false
}

/* The check is made whenever the library has nothing left to do, whatever the program does next. */
inline check_if_quiet() {
    kind = 0;
    for (i : 0 .. MEMBERS * MEMBERS - 1) { kind = kind | len(links[i]) }
    for (i : 0 .. MEMBERS - 1) { kind = kind | (!(dead & BIT(i)) && noted[i] != dead) }
    assert(kind || !revoked || !(holding & ~revoked))
}

#define STEP(condition, action) :: d_step { ALIVE && (condition) -> action; check_if_quiet() }
#define STEPS_WITH(other)                                                                          \
    STEP(len(LINK(other, own)) > 0, on_revoke(other))                                              \
    STEP(dead & ~gone & BIT(other), on_ended(other))

active [MEMBERS] proctype member() {
    byte own = _pid, distance;
    bool heard_early;
end:
    do
    STEP(own == 0 && (holding & ~revoked & BIT(own)), comm_revoke())
    STEP(!(made & BIT(own)), comm_open())
    STEP(holding & BIT(own), holding = holding & ~BIT(own))
    STEP(deaths < DEATHS, die())
    STEPS_WITH(0)
    STEPS_WITH(1)
    STEPS_WITH(2)
    STEPS_WITH(3)
    od
}
