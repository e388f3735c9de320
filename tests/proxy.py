"""Stands between tablepub and a test server, and cuts the connection at a chosen statement."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """At the first message that holds `trigger`, it drops the message, or with `after` its answer.

    With `half_open`, the server is not told. With `stay_down`, later connections are refused until `revive`.
    `then` is called before the client notices.
    """

    def __init__(self, server, trigger, after=False, half_open=False, stay_down=False, then=lambda: None):
        self.server, self.trigger, self.after, self.half_open, self.then = server, trigger, after, half_open, then
        self.stay_down = stay_down
        self.has_cut = False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = [self.listener]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.sockets:
            self.shut(each)
            each.close()

    def route(self, url):
        plain = "sslmode=disable" if self.server.scheme == "postgresql" else "ssl-mode=disabled"
        return url.replace(f":{self.server.port}/", f":{self.port}/") + "?" + plain

    def revive(self):
        self.stay_down = False

    @staticmethod
    def shut(connection):
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                self.sockets.append(client)
                if self.has_cut and self.stay_down:
                    self.shut(client)
                    continue
                upstream = socket.socket()
                self.sockets.append(upstream)
                if upstream.connect_ex(("127.0.0.1", self.server.port)) != 0:
                    self.shut(client)
                    continue
                for each in (client, upstream):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                doomed = threading.Event()
                for pump in (self.ask, self.answer):
                    threading.Thread(target=pump, args=(client, upstream, doomed), daemon=True).start()

    def cut(self, client):
        self.then()
        self.shut(client)

    def ask(self, client, upstream, doomed):
        with suppress(OSError):
            while data := client.recv(1 << 20):
                if not self.has_cut and self.trigger in data:
                    self.has_cut = True
                    doomed.set()
                    if not self.after:
                        self.cut(client)
                        break
                upstream.sendall(data)
        if not (self.half_open and doomed.is_set()):
            self.shut(upstream)

    def answer(self, client, upstream, doomed):
        with suppress(OSError):
            while (data := upstream.recv(1 << 20)) and not doomed.is_set():
                client.sendall(data)
        self.cut(client) if doomed.is_set() and self.after else self.shut(client)
