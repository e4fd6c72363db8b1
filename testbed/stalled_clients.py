"""Connections that stop midway, as those of phones that lose their signal do."""

import itertools
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit


def half_a_header(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept: te".encode()


def half_a_body(path: str, length: int) -> bytes:
    kind = "Content-Type: application/x-www-form-urlencoded"
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{kind}\r\nContent-Length: {length}\r\n\r\n"
    return head.encode() + b"x" * (length // 2)


def unread_download(path: str, cookie: str = "") -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\nCookie: {cookie}\r\n\r\n".encode()


@contextmanager
def connections(url: str, requests: Sequence[bytes], count: int) -> Iterator[list[socket.socket]]:
    """Open this many, which take the requests in turn. Each sends its request, and then does nothing."""
    address = urlsplit(url)
    with ExitStack() as stack:
        opened = [stack.enter_context(socket.socket()) for _ in range(count)]
        for connection, request in zip(opened, itertools.cycle(requests)):
            # On loopback the kernel would otherwise take megabytes of a download on the client's behalf.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(60)
            connection.connect((address.hostname, address.port))
            connection.sendall(request)
        yield opened
