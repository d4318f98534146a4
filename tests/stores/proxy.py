"""A loopback proxy in front of the tests' PostgreSQL server, which can break at a chosen moment."""

import select
import socket
import socketserver
import threading

from tests.services import HOST


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__((HOST, 0), _Relay)
        self.upstream, self.port = (HOST, port), self.server_address[1]
        self.silent = False
        self.round_trips = 0
        self.fault = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def cut_next_commit(self, *, delivered, meanwhile=lambda: None):
        """Drop the connection in place of a COMMIT or, if `delivered`, of its acknowledgement."""
        self.fault = (delivered, meanwhile)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        with socket.create_connection(proxy.upstream) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if proxy.fault and self._is_cut(data, source is client):
                    meanwhile, proxy.fault = proxy.fault[1], None
                    break
                if not proxy.silent:
                    proxy.round_trips += source is server and data[-6:-1] == b"Z\0\0\0\5"  # ReadyForQuery
                    (server if source is client else client).sendall(data)
        meanwhile()

    def _is_cut(self, data, from_client):
        delivered = self.server.fault[0]
        return b"COMMIT\0" in data and from_client != delivered
