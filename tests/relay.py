"""A TCP relay on loopback, which counts what a server sends, and can fail as a network does."""

import re
import socket
import threading
from contextlib import suppress

LOOPBACK = "127.0.0.1"


class Relay:
    """`url` is the given one, by way of the relay.

    Once the server has sent `limit` bytes in all, connections are cut, or with `hangs` they fall silent.
    """

    def __init__(self, url, limit=None, hangs=False):
        self.limit, self.hangs, self.received, self.sent = limit, hangs, 0, bytearray()
        self._target = int(re.search(rf"{LOOPBACK}:(\d+)", url)[1])
        self._listener = socket.create_server((LOOPBACK, 0))
        self._sockets = [self._listener]
        self.url = url.replace(f"{LOOPBACK}:{self._target}", f"{LOOPBACK}:{self._listener.getsockname()[1]}")
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _close(*self._sockets)

    def requests(self, method):
        """The targets of the HTTP requests so far."""
        return [target.decode() for target in re.findall(rf"{method} (/\S*) HTTP/1".encode(), self.sent)]

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection((LOOPBACK, self._target))
                self._sockets += [client, server]
                for work in (self._upstream, self._downstream):
                    threading.Thread(target=work, args=(client, server), daemon=True).start()

    def _upstream(self, client, server):
        with suppress(OSError):
            while chunk := client.recv(65536):
                self.sent += chunk
                server.sendall(chunk)
        _close(client, server)

    def _downstream(self, client, server):
        with suppress(OSError):
            while chunk := server.recv(65536):
                passed = chunk if self.limit is None else chunk[: max(self.limit - self.received, 0)]
                self.received += len(passed)
                client.sendall(passed)
                if passed != chunk:
                    if self.hangs:
                        return
                    break
        _close(client, server)


def _close(*sockets):
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)
        one.close()
