"""Carries connections from a listener, which may belong to another network namespace, to a local port."""

import socket
import threading
import time
from contextlib import suppress

_CHUNK_BYTES = 1 << 16


def forward(listener: socket.socket, port: int) -> None:
    threading.Thread(target=_accept, args=(listener, port), daemon=True).start()


def _accept(listener: socket.socket, port: int) -> None:
    while True:
        try:
            client, _ = listener.accept()
            threading.Thread(target=_connect, args=(client, port), daemon=True).start()
        except (OSError, RuntimeError):  # out of descriptors or threads, until a connection ends
            time.sleep(0.05)


def _connect(client: socket.socket, port: int) -> None:
    with client, socket.socket() as server, suppress(OSError):
        server.connect(("127.0.0.1", port))
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=_pump, args=(server, client), daemon=True)
        replies.start()
        _pump(client, server)
        replies.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            sink.sendall(chunk)
    # TLS has no use for a half-closed connection, and this wakes the pump that runs the other way.
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
