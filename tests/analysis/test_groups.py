"""DuckDB gets the figures by person, agent, rule, label and day, the sums of usage, and each message."""

import json
import random
from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import pytest
from conftest import serving

POLICY = """
[[rule]]
name = "two"
tool = "deploy"
then = "ask"
approvers = ["ada", "bo", "cy"]
approvals = 2

[[rule]]
name = "one"
tool = "pay"
then = "ask"

[[rule]]
name = "free"
tool = "search"
then = "allow"
"""
SCOPES = [[], ["--since", "2024-02-28T03:30:00Z", "--until", "2024-02-29T01:00:00Z"]]
TEXTS = ["=1+1", 'a,"b"\n日本', "plain"]
WAIT = "quantile_disc(wait_ms, 0.5) FILTER (require_confirmation AND answer IS NOT NULL) AS wait_p50_ms"
GROUP = f"""count(*) FILTER (kind = 'tool') AS calls,
    count(*) FILTER (kind = 'tool' AND state = 'failed') AS failed,
    count(*) FILTER (kind NOT IN ('tool', 'turn')) AS questions,
    count(*) FILTER (require_confirmation) AS asked,
    count(*) FILTER (require_confirmation AND answer = 'accept') AS approved,
    count(*) FILTER (require_confirmation AND answer = 'decline') AS declined, {WAIT}"""
# For each list of the statistics: the field that names a row, that name in SQL, and the figures.
LISTS = {
    "agents": ("name", "coalesce(agent, opened_by)", GROUP),
    "labels": ("name", "unnest([key || '=' || (labels ->> key) FOR key IN json_keys(labels)])", GROUP),
    "days": (
        "name",
        "strftime(if(kind = 'turn', ended_at, opened_at) AT TIME ZONE 'UTC', '%Y-%m-%d')",
        GROUP,
    ),
    "rules": (
        "rule",
        "policy_rule",
        f"""count(*) AS calls, count(*) FILTER (policy_outcome = 'allow') AS allowed,
        count(*) FILTER (policy_outcome = 'ask') AS asked,
        count(*) FILTER (answer = 'accept') AS approved, {WAIT}""",
    ),
    "usage_by_tool": ("tool", "if(usage IS NOT NULL, tool, NULL)", "any_value(NULL)"),
}


def usage(rng):
    amounts = {"input_tokens": rng.randrange(2**54), "cost_usd": f"0.{rng.randrange(10**20):020}"}
    return dict(rng.sample(sorted(amounts.items()), rng.randrange(3)))


def play_call(bot, people, session, rng):
    tool, agent = rng.choice(["search", "pay", "deploy"]), rng.choice([None, "clerk", "scout"])
    opened = bot.append(session, "tool_started", call_id="c", tool=tool, agent=agent, obey_policy=True)
    part, state, edit = opened["part"], opened["state"], None
    for person in rng.sample(people, rng.choice([1, 2, 2, 2])):
        if state == "pending":
            action = rng.choice(["accept"] * 4 + ["decline", "cancel"])
            edit = {"n": 1} if tool == "pay" and action == "accept" and rng.random() < 0.5 else None
            state = person.append(session, "answer", part=part, action=action, content=edit)["state"]
    if state == "approved":
        state = bot.append(session, "tool_claimed", part=part, args=edit)["state"]
    if state == "running":
        bot.append(session, "tool_ended", part=part, ok=rng.random() < 0.7, usage=usage(rng))


def play(admin):
    rng = random.Random(23)
    (admin.folder / "policy.toml").write_text(POLICY)
    admin.run("policy", "apply", "policy.toml")
    people = [admin.with_token(name, "responder") for name in ["ada", "bo", "cy"]]
    for number in range(4):
        session, bot = f"s{number}", admin.with_token(f"bot{number}", "agent")
        bot.append(session, "session_configured", labels={"team": f"t{number % 2}", f"only{number}": "x"})
        for text in TEXTS:
            bot.append(session, "turn_started", text=text, supersede=True)
            for letter in text:
                for channel in ["text", "reasoning"]:
                    bot.append(session, "text", message_id="m", delta=letter, channel=channel)
                play_call(bot, people, session, rng)
            asked = bot.append(session, "elicitation", call_id="q", kind="prompt", payload={"question": "?"})
            rng.choice(people).append(session, "answer", part=asked["part"], action="decline")
            bot.append(session, "turn_ended", usage=usage(rng))


def spread_over_days(lines):
    """Each batch comes 20 minutes after the one before, so that calls and turns straddle midnight."""
    clocks = {}
    for line in lines.split("\n")[:-1]:
        event = json.loads(line)
        session = event["session"]
        time = clocks.setdefault(session, datetime(2024, 2, 27 + len(clocks) % 2, 18))
        clocks[session] += timedelta(minutes=0 if event.get("continues") else 20)
        yield line.replace(f'"time":"{event["time"]}"', f'"time":"{time.isoformat()}.000Z"')


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with (
        serving(tmp_path_factory.mktemp("source")) as source,
        serving(tmp_path_factory.mktemp("team")) as team,
    ):
        admin = source.with_token("root", "admin")
        play(admin)
        (team.folder / "events.jsonl").write_text("\n".join(spread_over_days(admin.run("export"))))
        team.run("import", "events.jsonl")
        yield team


def exported(ledger, name, *flags):
    ledger.run("export", "--out", name, *flags)
    database = duckdb.connect()
    database.sql(f"CREATE TABLE parts AS FROM '{ledger.folder / name}'")
    return database


def statistics(ledger, *flags):
    return json.loads(ledger.run("stats", "--json", *flags), parse_float=Decimal)


def by_name(result):
    return {name: dict(zip(result.columns[1:], row, strict=True)) for name, *row in result.fetchall()}


def sums(database, where="true", *parameters):
    amounts = ", ".join(
        f"sum((usage ->> '{name}')::DECIMAL(38, {places}))"
        for name, places in [("cost_usd", 20), ("input_tokens", 0)]
    )
    (row,) = database.execute(f"SELECT {amounts} FROM named WHERE {where}", parameters).fetchall()
    return {name: sum for name, sum in zip(["cost_usd", "input_tokens"], row, strict=True) if sum is not None}


@pytest.mark.parametrize("name", ["parts.parquet", "parts.csv"])
@pytest.mark.parametrize("scope", SCOPES)
def test_the_table_gives_each_group_and_its_usage(team, name, scope):
    database, stats = exported(team, name, "--turns", *scope), statistics(team, *scope)
    for title, (field, key, figures) in LISTS.items():
        database.sql(f"CREATE OR REPLACE TABLE named AS SELECT {key} AS name, * FROM parts")
        found = by_name(
            database.sql(f"SELECT name, {figures} FROM named WHERE name IS NOT NULL GROUP BY name")
        )
        assert len(found) > 1, title
        assert {row[field] for row in stats[title]} == found.keys(), title
        for row in stats[title]:
            assert {figure: row.get(figure) for figure in found[row[field]]} == found[row[field]], (
                title,
                row,
            )
            assert row.get("usage", {}) == sums(database, "name = ?", row[field]), (title, row)
    assert stats["usage"] == sums(database)
    assert len(stats["usage"]) == 2


@pytest.mark.parametrize("scope", SCOPES)
def test_the_table_gives_each_persons_answers_and_votes(team, scope):
    people = exported(team, "parts.parquet", "--keys-only", *scope).sql("""
        WITH answers AS (SELECT unnest(
            decisions::JSON::STRUCT(person TEXT, action TEXT, edited BOOL, wait_ms BIGINT)[],
            recursive := true) FROM parts)
        SELECT person, count(*) AS decisions, count(*) FILTER (action = 'accept') AS accepted,
            count(*) FILTER (action = 'decline') AS declined,
            count(*) FILTER (action = 'cancel') AS cancelled,
            count(*) FILTER (edited) AS edited,
            quantile_disc(wait_ms, 0.5) AS wait_p50_ms, quantile_disc(wait_ms, 0.95) AS wait_p95_ms
        FROM answers GROUP BY person""")
    assert {row.pop("person"): row for row in statistics(team, *scope)["people"]} == by_name(people)
    assert len(by_name(people)) == 3


@pytest.mark.parametrize("name", ["all.parquet", "all.csv"])
def test_each_message_is_one_row_and_the_other_rows_stay(team, name):
    database = exported(team, name, "--messages")
    text = "regexp_replace(text, '^''', '')" if "csv" in name else "text"
    said = database.sql(
        f"SELECT role, channel, {text} FROM parts WHERE session = 's1' AND kind = 'text' ORDER BY part"
    )
    voices = [("user", "text"), ("assistant", "text"), ("assistant", "reasoning")]
    assert said.fetchall() == [(*voice, text) for text in TEXTS for voice in voices]
    others = "SELECT session, part, state, usage, text FROM parts WHERE kind <> 'text' ORDER BY ALL"
    assert database.sql(others).fetchall() == exported(team, name).sql(others).fetchall()
    bare = exported(team, name, "--messages", "--keys-only")
    assert bare.sql("SELECT count(role), count(text), count(labels) FROM parts").fetchall() == [(36, 0, 0)]
