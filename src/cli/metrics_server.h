/* Serving the latest text at /metrics, on a thread of its own. */
#ifndef JF_CLI_METRICS_SERVER_H
#define JF_CLI_METRICS_SERVER_H

#include "jouleflow/status.h"

typedef struct metrics_server metrics_server;

/* The address is PORT, for loopback, or HOST:PORT. Port 0 is any free one. It says where it
 * listens. */
jf_status metrics_server_start(const char *address, metrics_server **started, jf_error *err);

/* Takes over a text that is for jf_text_free. */
void metrics_server_publish(metrics_server *server, char *text);

void metrics_server_stop(metrics_server *server);

#endif
