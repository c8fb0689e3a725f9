"""A user's machine: a folder outside the checkout, the packages in `INTERLOG_PACKAGES`, and no Rust."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGES = Path(os.environ["INTERLOG_PACKAGES"]).absolute()
CHECKOUT = Path(__file__).parents[2]
PATIENCE = 300


class User:
    """Runs commands in a folder of their own."""

    def __init__(self, folder):
        self.folder, tools = folder, folder / "tools"
        tools.mkdir()
        search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for tool in ("uvx", "uv", "node", "npm", "npx", "sh", "tar", "gzip", "shasum", "dirname", "realpath"):
            (tools / tool).symlink_to(shutil.which(tool, path=search))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("INTERLOG_")}
        self.env.update(PATH=str(tools), UV_CACHE_DIR=str(folder / "uv"), UV_PYTHON=sys.executable)

    def start(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen(command, cwd=self.folder, env=self.env, **options)

    def run(self, *command):
        with self.start(*command) as process:
            try:
                output = process.communicate(timeout=PATIENCE)[0]
            finally:
                process.kill()
        assert process.returncode == 0, f"{command}: {output}"
        return output

    def sees_the_demo(self, *interlog):
        story = self.run(*interlog, "demo", "--auto", "--speed", "100", "--listen", "127.0.0.1:0")
        assert "refund" in story, story

    def copies(self, language, name):
        """Saves the example of the guide to testing."""
        guide = (CHECKOUT / "docs/guides/testing.md").read_text()
        (self.folder / name).write_text(guide.split(f"```{language}\n")[1].split("```")[0])


def package(pattern):
    [file] = PACKAGES.glob(pattern)
    return file


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    return User(tmp_path_factory.mktemp("user"))
