"""Finds the `interlog` binary that this package installed."""

import os
import sys
from importlib.metadata import files
from typing import NoReturn


def binary() -> str:
    """Its path, whether or not the environment is active."""
    for file in files("interlog-cli") or ():
        if file.name == "interlog":
            return os.path.normpath(file.locate())
    raise FileNotFoundError("the package interlog-cli has lost its binary; install it again")


def main() -> NoReturn:
    """Becomes the binary, so that signals and the exit code need no forwarding."""
    path = binary()
    os.execv(path, [path, *sys.argv[1:]])
