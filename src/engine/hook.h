/* Places where a test can hold a thread, to force a race instead of hoping to meet it. None is on
 * the path of a message that meets no contention. */
#pragma once

#include "base/base.h"

enum hook_point {
    HOOK_BEFORE_ARMING,  /* a wait has found nothing, and has not yet armed its bell */
    HOOK_BEFORE_SLEEP,   /* it has armed the bell, looked again and unlocked */
    HOOK_AFTER_SLEEP,    /* it has been woken, and has not yet locked */
    HOOK_YIELDING,       /* a wait has unlocked and yielded its core */
    HOOK_AFTER_BARRING,  /* another thread has barred the favoured one, but not yet waited for it */
    HOOK_HELPER_PARKING, /* the helper has decided to park and has unlocked */
};

extern void (*_Atomic race_hook)(enum hook_point point);

static inline void hook_reach(enum hook_point point)
{
    void (*hook)(enum hook_point) = race_hook;
    if (unlikely(hook))
        hook(point);
}
