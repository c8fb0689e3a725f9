"""Clients that are not ours, against the real binary."""

import os
import subprocess

import pytest


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    serve = ["serve", "--data", tmp_path_factory.mktemp("data"), "--listen", "127.0.0.1:0"]
    with subprocess.Popen([os.environ["INTERLOG_BIN"], *serve], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip().split("//")[1]
        finally:
            server.kill()
