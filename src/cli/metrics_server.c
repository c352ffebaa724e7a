#include "cli/metrics_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "jouleflow/report.h"

enum { MOST_CONNECTIONS = 64, IDLE_CONNECTION_S = 10, HIGHEST_PORT = 65535 };

struct metrics_server {
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock;
    char *text; /* NULL until the first is published. */
};

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned code,
                                 const char *text) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    const enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, void **request) {
    (void)version, (void)upload, (void)upload_bytes, (void)request;
    metrics_server *server = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
    if (strcmp(path, "/metrics") != 0)
        return send_text(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    pthread_mutex_lock(&server->lock);
    const enum MHD_Result result =
        send_text(connection, MHD_HTTP_OK, server->text ? server->text : "");
    pthread_mutex_unlock(&server->lock);
    return result;
}

static jf_status resolve(const char *address, struct addrinfo **found, jf_error *err) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    char host[NI_MAXHOST] = "127.0.0.1";
    if (colon) {
        const int brackets = address[0] == '[' && colon[-1] == ']';
        snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets,
                 address + brackets);
    }
    if (!*host || !*port || port[strspn(port, "0123456789")] ||
        strtol(port, NULL, 10) > HIGHEST_PORT)
        return jf_fail(err, JF_BAD_ARGUMENT,
                       "--prometheus takes a port up to %d, or HOST:PORT, not \"%s\"", HIGHEST_PORT,
                       address);
    const struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    const int failure = getaddrinfo(host, port, &wanted, found);
    return failure ? jf_fail(err, JF_BAD_ARGUMENT, "cannot find the host %s: %s", host,
                             gai_strerror(failure))
                   : JF_OK;
}

/* libmicrohttpd could bind too, but would not give the cause of a failure. */
static jf_status listen_at(const char *address, int *listener, jf_error *err) {
    struct addrinfo *found;
    JF_TRY(resolve(address, &found, err));
    *listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool listens =
        *listener >= 0 &&
        setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(*listener, found->ai_addr, found->ai_addrlen) == 0 &&
        listen(*listener, SOMAXCONN) == 0;
    const jf_status status = listens ? JF_OK : jf_fail_errno(err, "cannot listen at %s", address);
    freeaddrinfo(found);
    if (!listens && *listener >= 0)
        close(*listener);
    return status;
}

static void announce(int listener) {
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof bound;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(listener, (struct sockaddr *)&bound, &length) == 0 &&
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        cli_say(bound.ss_family == AF_INET6 ? "serving http://[%s]:%s/metrics"
                                            : "serving http://%s:%s/metrics",
                host, port);
}

jf_status metrics_server_start(const char *address, metrics_server **started, jf_error *err) {
    int listener;
    JF_TRY(listen_at(address, &listener, err));
    metrics_server *server = calloc(1, sizeof *server);
    if (!server) {
        close(listener);
        return jf_fail_memory(err);
    }
    pthread_mutex_init(&server->lock, NULL);
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_CONNECTION_S, MHD_OPTION_END);
    if (!server->daemon) {
        metrics_server_stop(server);
        return jf_fail(err, JF_SYSTEM, "cannot start the server at %s", address);
    }
    announce(listener);
    *started = server;
    return JF_OK;
}

void metrics_server_publish(metrics_server *server, char *text) {
    pthread_mutex_lock(&server->lock);
    jf_text_free(server->text);
    server->text = text;
    pthread_mutex_unlock(&server->lock);
}

void metrics_server_stop(metrics_server *server) {
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    pthread_mutex_destroy(&server->lock);
    jf_text_free(server->text);
    free(server);
}
