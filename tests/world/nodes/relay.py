"""Listens on ports of a network namespace, and passes each connection to the Unix socket that has the port's name.

usage: relay.py FOLDER PORT...    It says "ready", and ends with its input.
"""

import contextlib
import socket
import sys
import threading


def copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def relay(inner: socket.socket, path: str) -> None:
    with inner, socket.socket(socket.AF_UNIX) as outer:
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A client may close its end while packets are dropped. A server's keep-alives find that out, and so do these.
        inner.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 10)
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 3)
        outer.connect(path)
        back = threading.Thread(target=copy, args=(outer, inner), daemon=True)
        back.start()
        copy(inner, outer)
        back.join()


def serve(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=relay, args=(listener.accept()[0], path), daemon=True).start()


for port in sys.argv[2:]:
    arguments = (socket.create_server(("127.0.0.1", int(port))), f"{sys.argv[1]}/{port}")
    threading.Thread(target=serve, args=arguments, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
