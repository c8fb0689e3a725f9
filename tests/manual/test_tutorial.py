"""The tutorial from its first block to its last, as a new user follows it."""

import re

from pages import Page


def test_the_tutorial_prints_what_it_shows(terminal):
    for language, text in Page("docs/tutorial.md").blocks():
        if language == "console":
            terminal.follow(text)
        else:
            terminal.save(re.match(r"# (\S+)\n", text)[1], text)
    assert terminal.type("wait; cat bank.txt") == [
        "ticket-1: paid 40",
        "ticket-2: paid 60",
        "ticket-3: paid 5000",
    ]
