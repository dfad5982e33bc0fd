/* Published names: files in a directory that only their user can enter, so no server is needed.
 *
 * A job and all that it spawns are a family. Each family has its own entry for a name, and looks
 * there first, so that two runs of one program do not find each other's ports. */
#pragma once

#include "base/base.h"

/* 0 until a spawned job is told its parent's. */
extern uint64_t names_inherited_family;

uint64_t names_family(void);

int names_publish(const char *service, const char *port);
int names_unpublish(const char *service, const char *port);
int names_look_up(const char *service, char *port, size_t room);

/* Of all that this process has published. */
void names_withdraw(void);
