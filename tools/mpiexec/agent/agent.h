/* An agent runs the ranks of one host. It reports what happens to them, and leaves every decision
 * about the job to the front. */
#pragma once

#include "control/message.h"

/* `mpiexec --agent`: serves the front at the other end of standard input and output. */
int agent_serve(void);

/* `mpiexec --agent --kept`: the same, in a child of a process that outlasts it. */
int keeper_run(void);

/* The rest is for a front that has the agent in its own process. */
void agent_attach(void (*tell_front)(const struct control_message *));
bool agent_receive(const struct control_message *message); /* false if it makes no sense */
void agent_note_child(void);                               /* SIGCHLD has come */
void agent_advance(void);                                  /* before each wait of the loop */
