"""An export says how each answer came, and which sessions the ledger did not witness."""

import json
from datetime import datetime

import duckdb
import pytest

TABLES = ["parts.parquet", "parts.csv"]


def query(ledger, name, columns, *flags):
    ledger.run("export", "--out", name, *flags)
    return duckdb.sql(f"SELECT {columns} FROM '{ledger.folder / name}' ORDER BY ALL").fetchall()


def lines(ledger, *flags):
    return [json.loads(line) for line in ledger.run("export", *flags).split("\n")[:-1]]


@pytest.fixture
def admin(empty):
    return empty.with_token("root", "admin")


@pytest.fixture
def mixed(ledger, admin):
    """A ledger with the imported session `a1`, and then its own `own`."""
    ledger.run("export", "--prefix", "a1", "--out", admin.folder / "a1.jsonl")
    admin.run("import", "a1.jsonl")
    admin.append("own", "tool_started", call_id="c", tool="search")
    return admin


@pytest.mark.parametrize("name", TABLES)
def test_a_row_names_the_person_and_the_token_that_they_came_through(admin, name):
    for _ in range(2):
        admin.append("s", "tool_started", call_id="c", tool="pay", require_confirmation=True)
    admin.append("s", "answer", part=1, action="accept")
    admin.with_token("backend", "delegate").append("s", "answer", part=2, action="accept", on_behalf_of="fay")
    assert query(admin, name, "part, settled_by, approved_by, settled_via") == [
        (1, "root", "root", None),
        (2, "fay", "fay", "backend"),
    ]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("flags", [[], ["--keys-only"]])
def test_every_row_of_an_imported_session_is_marked(mixed, name, flags):
    at = datetime.fromisoformat(lines(mixed)[0]["imported"]["at"].replace("Z", "+00:00"))
    marks = query(mixed, name, "DISTINCT session, imported_by, epoch_ms(imported_at)", *flags)
    assert marks == [("a1", "root", round(at.timestamp() * 1000)), ("own", None, None)]


def test_the_mark_stands_beside_events_that_are_unchanged(ledger, mixed):
    events = lines(mixed)
    assert "imported" not in events.pop()
    assert {event.pop("imported")["by"] for event in events} == {"root"}
    assert events == lines(ledger, "--prefix", "a1")


def test_a_file_does_not_choose_its_own_mark(mixed):
    changes = {"session": "copy", "imported": {"by": "someone", "at": "2020-01-01T00:00:00.000Z"}}
    copied = (json.dumps(event | changes) for event in lines(mixed, "--prefix", "a1"))
    (mixed.folder / "copy.jsonl").write_text("\n".join(copied))
    mixed.with_token("second", "admin").run("import", "copy.jsonl")
    assert {event["imported"]["by"] for event in lines(mixed, "--prefix", "copy")} == {"second"}
