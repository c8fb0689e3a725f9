import sys
from pathlib import Path

import pytest
from conftest import CHECKOUT, PACKAGES, package


def test_uvx_runs_the_demo(user):
    user.sees_the_demo("uvx", "--offline", "--from", package("interlog_cli-*.whl"), "interlog")


def test_uvx_finds_a_command_by_the_name_of_the_package(user):
    uvx = ["uvx", "--no-index", "--find-links", PACKAGES, "interlog-cli"]
    assert user.run(*uvx, "--version").startswith("interlog ")
    assert user.start(*uvx, "no-such-command").wait() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="auditwheel reads only ELF")
def test_auditwheel_agrees_with_the_platform_tag(user):
    wheel = package("interlog_cli-*.whl")
    verdict = " ".join(user.run(Path(sys.executable).with_name("auditwheel"), "show", wheel).split())
    assert f'consistent with the following platform tag: "{wheel.stem.split("-")[-1]}"' in verdict


def test_the_extra_brings_the_binary_for_the_fixture_of_the_guide(user):
    user.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "--quiet", "--no-compile"]
    pinned = CHECKOUT / "clients/python/requirements/newest.txt"
    user.run(*pip, "--constraint", pinned, "grpcio", "protobuf", "pytest")
    # No registry is asked for these names.
    user.run(*pip, "--no-index", "--find-links", PACKAGES, "interlog[server]")
    user.copies("python", "test_refund.py")
    assert "1 passed" in user.run("venv/bin/pytest", "test_refund.py")
