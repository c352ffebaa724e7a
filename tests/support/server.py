"""A small HTTP server on the loopback address, and its load.

server.py serve          prints its port and id, and serves until it is asked for /quit
server.py load PORT N    makes N requests; a further argument is CPU seconds to waste
"""

import http.client
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

REQUEST_CPU_S = 0.01


def burn(cpu_s):
    end = time.thread_time() + cpu_s
    while time.thread_time() < end:
        pass


def count_request():
    if "JOULEFLOW_CHANNEL" in os.environ:
        import jouleflow as jf

        jf.count("requests", 1)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.is_done = self.path == "/quit"
        if not self.server.is_done:
            burn(REQUEST_CPU_S)
            count_request()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Server(HTTPServer):
    is_done = False

    def server_bind(self):
        """Without the look-up of its own name."""
        self.socket.bind(self.server_address)


def serve():
    with Server(("127.0.0.1", 0), Handler) as server:
        print(server.socket.getsockname()[1], os.getpid(), flush=True)
        while not server.is_done:
            server.handle_request()


def request(port, path="/"):
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    connection.request("GET", path)
    assert connection.getresponse().status == 204
    connection.close()


def load(port, count, wasted_cpu_s=0):
    for _ in range(int(count)):
        request(port)
    burn(float(wasted_cpu_s))


if __name__ == "__main__":
    {"serve": serve, "load": load}[sys.argv[1]](*sys.argv[2:])
