/* The backtrace of a rank that crashes.
 *
 * Only signals that nobody else handles are caught, and a handler that the program installs later
 * replaces ours. The rank then dies of the same signal at the same instruction, so its exit status
 * and its core dump are what they would have been. */
#pragma once

void crash_watch(void);
