/* Brings the deaths in this job from the launcher to death_note(). A thread sleeps until there is
 * one, so polling costs no more, and the news comes whatever the program is doing. */
#pragma once

/* Notes the deaths so far, and starts that thread, which lasts as long as the process. It does
 * nothing without fault tolerance. Call it once, with the lock held and the engine started. */
void news_start(void);
