"""DuckDB reads the export and gets the figures of `interlog stats`. The docs' examples run as they stand."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

MANUAL = Path(__file__).parents[2] / "docs"
DOCS = (MANUAL / "guides/export.md").read_text()
FINISHED = "FILTER (state IN ('succeeded', 'failed', 'skipped'))"
RAN = "FILTER (state IN ('succeeded', 'failed'))"
WAITS = """quantile_disc(wait_ms, 0.5) FILTER (answer IS NOT NULL) AS wait_p50_ms,
    quantile_disc(wait_ms, 0.95) FILTER (answer IS NOT NULL) AS wait_p95_ms"""
APPROVALS = f"""count(*) AS asked, count(*) FILTER (answer = 'accept') AS approved,
    count(*) FILTER (edited) AS edited, count(*) FILTER (answer = 'decline') AS declined,
    count(*) FILTER (answer = 'cancel') AS cancelled, count(reused_from) AS reused,
    avg((answer = 'accept')::int) AS approval_rate, avg(edited::int) FILTER (answer = 'accept') AS edit_rate,
    {WAITS} FROM parts WHERE require_confirmation"""
FIGURES = {
    "tools": f"""SELECT tool, count(*) AS calls, count(*) FILTER (state = 'succeeded') AS succeeded,
        count(*) FILTER (state = 'failed') AS failed, count(*) FILTER (state = 'skipped') AS skipped,
        avg((state = 'failed')::int) {FINISHED} AS failure_rate,
        avg((state = 'skipped')::int) {FINISHED} AS skip_rate,
        quantile_disc(duration_ms, 0.5) {RAN} AS duration_p50_ms,
        quantile_disc(duration_ms, 0.95) {RAN} AS duration_p95_ms
        FROM parts WHERE kind = 'tool' GROUP BY tool ORDER BY calls DESC, tool""",
    "questions": f"""SELECT kind, count(*) AS asked, count(answer) AS answered, {WAITS},
        (SELECT list({{state: state, count: n}} ORDER BY n DESC, state)
         FROM (SELECT state, count(*) AS n FROM parts WHERE kind = asks.kind GROUP BY state)) AS outcomes
        FROM parts AS asks WHERE kind <> 'tool' GROUP BY kind ORDER BY asked DESC, kind""",
    "approvals_by_tool": f"SELECT tool, {APPROVALS} GROUP BY tool ORDER BY asked DESC, tool",
    "degradations": """SELECT degradation AS reason, count(*) AS count FROM parts
        WHERE degradation IS NOT NULL GROUP BY reason ORDER BY count DESC, reason""",
}


def near(value):
    return pytest.approx(value, rel=1e-12) if isinstance(value, float) else value


def rows(database, query):
    """As the API has them: without nulls."""
    result = database.sql(query)
    named = (zip(result.columns, row, strict=True) for row in result.fetchall())
    return [{name: near(value) for name, value in row if value is not None} for row in named]


def exported(ledger, name, *flags):
    ledger.run("export", "--out", name, *flags)
    # The documented way to take the guard against formulas off a text.
    tool = "regexp_replace(tool, '^''', '')" if "csv" in name else "tool"
    database = duckdb.connect()
    database.sql(f"CREATE TABLE parts AS SELECT * REPLACE ({tool} AS tool) FROM '{ledger.folder / name}'")
    return database


def assert_same_figures(database, stats):
    for name, query in FIGURES.items():
        assert stats[name], f"the history has no {name}"
        assert stats[name] == rows(database, query), name
    assert [stats["approvals"]] == rows(database, f"SELECT {APPROVALS}")
    totals = "SELECT count(DISTINCT session), count(*) FILTER (kind = 'tool') FROM parts"
    assert (stats["sessions"], stats["calls"]) == database.sql(totals).fetchall()[0]


@pytest.mark.parametrize("name", ["parts.parquet", "parts.csv", "parts.csv.gz"])
@pytest.mark.parametrize("flags", [[], ["--keys-only"]])
def test_the_table_gives_the_figures_of_stats(ledger, name, flags):
    assert_same_figures(exported(ledger, name, *flags), json.loads(ledger.run("stats", "--json")))


def test_a_range_means_the_same_to_stats_export_and_sql(ledger):
    database = exported(ledger, "parts.parquet")
    edges = "SELECT quantile_disc(epoch_ms(opened_at), [0.05, 0.4]) FROM parts"
    since, until = database.sql(edges).fetchall()[0][0]
    text = "SELECT strftime(make_timestamp_ms(?), '%Y-%m-%dT%H:%M:%S.%gZ')"
    start, stop = (database.execute(text, [edge]).fetchall()[0][0] for edge in (since, until))
    scope = ["--prefix", "a", "--since", start, "--until", stop]
    stats = json.loads(ledger.run("stats", "--json", *scope))
    within = f"session LIKE 'a%' AND epoch_ms(opened_at) >= {since} AND epoch_ms(opened_at) < {until}"
    database.sql(f"DELETE FROM parts WHERE NOT ({within})")
    assert_same_figures(database, stats)
    assert_same_figures(exported(ledger, "range.parquet", *scope), stats)


def test_an_empty_table_has_the_documented_columns_and_types(ledger):
    database = exported(ledger, "none.parquet", "--prefix", "nobody")
    types = {name: kind for name, kind, *_ in database.sql("DESCRIBE parts").fetchall()}
    section = (MANUAL / "reference/analysis.md").read_text().split("## Columns")[1]
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    assert list(types) == re.findall(r"`(\w+)`", first_cells)
    wanted = ["VARCHAR", "BIGINT", "TIMESTAMP WITH TIME ZONE", "BOOLEAN"]
    assert [types[name] for name in ["tool", "wait_ms", "opened_at", "edited"]] == wanted


def test_the_three_queries_of_the_docs_agree_with_stats(ledger, monkeypatch):
    monkeypatch.chdir(ledger.folder)
    database, stats = exported(ledger, "parts.parquet"), json.loads(ledger.run("stats", "--json"))
    queries = re.findall(r"```sql\n(.*?)```", DOCS, re.DOTALL)
    for query, name in zip(queries, ["tools", "approvals_by_tool", "questions"], strict=True):
        columns = database.sql(query).columns
        expected = [{key: row[key] for key in columns if key in row} for row in stats[name]]
        assert expected == rows(database, query)


def test_the_exporter_of_the_docs_gets_every_failure_across_a_kill(ledger):
    (program,) = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)
    assert len(program.splitlines()) <= 20
    events = map(json.loads, ledger.run("export").split("\n")[:-1])
    failed = {(event["session"], event["seq"]) for event in events if event.get("state") == "failed"}
    out = ledger.folder / "failures.jsonl"
    out.touch()

    def delivered():
        return [
            (event["session"], event["seq"]) for event in map(json.loads, out.read_text().split("\n")[:-1])
        ]

    for enough in [len(failed) // 2, len(failed)]:
        with subprocess.Popen(
            [sys.executable, "-c", program], cwd=ledger.folder, env=ledger.environment
        ) as run:
            deadline = time.monotonic() + 60
            while len(set(delivered())) < enough and run.poll() is None and time.monotonic() < deadline:
                time.sleep(0.02)
            run.kill()
    assert set(delivered()) == failed
    assert len(delivered()) <= len(failed) + 1
