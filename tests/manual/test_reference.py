"""What the reference says of the binary."""

import re

import pytest
from pages import ROOT, Page


@pytest.mark.parametrize("name", ["api", "widgets"])
def test_the_example_prints_what_it_shows(served, name):
    (example,) = [text for kind, text in Page(f"docs/reference/{name}.md").blocks() if kind == "console"]
    served.follow(example)


def test_each_default_is_the_servers(served):
    usage = " ".join(" ".join(served.type("interlog serve --help")).split())
    actual = dict(re.findall(r'(--[\w-]+) <[^[]*\[env: [^]]*\] \[default: "?([^]"]*)', usage))
    stated = re.findall(r"^\| `(--[\w-]+)` \| (.*?) \|", Page("docs/reference/settings.md").text, re.M)
    assert len(stated) > 10
    for flag, default in stated:
        assert default.replace(",", "") == actual[flag].replace(".0 ", " "), flag


def test_each_metric_is_listed(served):
    listed = set(re.findall(r"`(interlog_\w+)", Page("docs/reference/metrics.md").text))
    samples = "\n".join(served.type("curl -s $INTERLOG_SERVER/metrics"))
    exported = re.findall(r"^# TYPE (\w+)", samples, re.M)
    assert exported
    assert [name for name in exported if not listed & {name, f"{name}_total"}] == []


def test_each_type_of_event_is_listed():
    proto = (ROOT / "proto/interlog/v1/events.proto").read_text()
    cases = re.search(r"message NewEvent \{.*?oneof data \{(.*?)\}", proto, re.S)[1]
    table = Page("docs/reference/events.md").text.split("## Types")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \| `\w+\??`(?! \| Effect)", table, re.M)) == set(
        re.findall(r"^ +\w+ (\w+) = \d+;", cases, re.M)
    )
