/* Ports: sockets of their own, which admit only callers that hold the port's name. */
#pragma once

#include "dynamic/port_name.h"
#include "dynamic/stream.h"

struct port;

/* Unless `for_other_hosts`, it listens only on a Unix socket. Errors are of `class`. */
int port_open(bool for_other_hosts, int class, struct port **port, char name[PORT_NAME_BYTES]);

/* One that this process has open. Fails with MPI_ERR_PORT. */
int port_find(const char *name, struct port **port);

/* Callers that wait, and threads that are in port_admit(), get an error. */
void port_close(struct port *port);
void ports_close_all(void);

/* Waits for a caller, until `give_up`, if there is one, returns an error. The caller closes the
 * stream's socket. */
int port_admit(struct port *port, int (*give_up)(void *argument), void *argument,
               struct port_stream *stream);

/* The other side: waits to be admitted, for at most `timeout` and until `give_up` as above. Its
 * own errors are of class MPI_ERR_PORT. */
int port_call(const char *name, int64_t timeout, int (*give_up)(void *argument), void *argument,
              struct port_stream *stream);

/* The address of the abstract Unix socket in a name. */
struct sockaddr_un;
socklen_t port_unix_address(const struct port_name *name, struct sockaddr_un *address);
