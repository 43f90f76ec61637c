"""A TCP relay to a server, which counts what clients send and can lose acknowledgements."""

import contextlib
import socket
import threading
from typing import Self


class Link:
    """Until it is entered, it leaves its clients waiting."""

    def __init__(self, address: str) -> None:
        host, port = address.rsplit(":", 1)
        self._server = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets: set[socket.socket] = set()
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent_bytes = 0
        self.loses_acknowledgements = False
        self.lost = 0

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError), socket.create_connection(self._server) as server:
            self._sockets.add(client)
            answers = threading.Thread(target=self._copy, args=(server, client, True), daemon=True)
            answers.start()
            self._copy(client, server, False)
            answers.join()
            self._sockets.discard(client)

    def _copy(self, source: socket.socket, sink: socket.socket, is_answer: bool) -> None:
        deaf = False
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if not is_answer:
                    self.sent_bytes += len(data)
                elif self.loses_acknowledgements and b"etdump" in data:  # A stored run's format.
                    deaf = True
                    self.lost += 1
                if not deaf:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def reset(self) -> None:
        """Cuts the open connections. New ones get their answers."""
        for client in list(self._sockets):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        self.loses_acknowledgements = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.reset()
