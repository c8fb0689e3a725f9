"""The server behind the MCP bridge. It joins its stdio to the harness, which writes its answers."""

import os
import socket
import threading


def copy_answers(harness):
    while chunk := harness.recv(1 << 16):
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(chunk)


# The port is no argument, since the bridge knows a server by its command line.
with socket.create_connection(("127.0.0.1", int(os.environ["REPLAY_HARNESS_PORT"]))) as harness:
    harness.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=copy_answers, args=(harness,), daemon=True).start()
    while chunk := os.read(0, 1 << 16):
        harness.sendall(chunk)
