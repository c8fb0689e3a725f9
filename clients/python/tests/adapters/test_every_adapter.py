"""What holds for each adapter, on the real framework."""

import asyncio
from decimal import Decimal

import frameworks
import pytest
from frameworks import Paused
from support import BIG, background, until

import interlog
from interlog import Ledger, OutcomeUnknown, StaleTurn, Unavailable
from interlog.events import ToolClaimed

REFUND = ("refund", {"amount": 40})
QUESTION = (
    "request_input",
    {"message": "How much?", "requestedSchema": {"properties": {"n": {"type": "integer"}}}},
)

in_every_way = pytest.mark.parametrize("framework", frameworks.ALL)


@pytest.fixture(params=frameworks.PLAIN)
def framework(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["waits", "pauses"])
def wait(request):
    return request.param


def finish(agent, answer):
    """Runs an agent to its end, whether it waits in place or pauses, with a person who answers once."""
    answered = background(answer)
    reply = agent.start()
    answered()
    return agent.resume(reply) if isinstance(reply, Paused) else reply


def story(session):
    return [part.text or (part.tool, part.state) for part in session.view().parts]


@in_every_way
def test_a_run_is_a_turn_with_its_texts_and_calls(make, session, paid, wait):
    agent = make(["Looking.", REFUND], ["Done."], wait=wait)
    assert agent.start() == "Done."
    assert story(session) == ["Looking.", ("refund", "succeeded"), "Done."]
    (turn,), call = session.view().turns, session.view().parts[1]
    assert (turn.text, bool(turn.ended_at)) == ("Refund me", True)
    assert agent.heard == [call.output] == [f"paid 40 as {call.part}"]
    assert set(agent.offered) == {"refund", "request_input", "AskUserQuestion"}


def test_a_run_that_begins_again_finds_each_call_and_a_new_message_does_not(make, session, paid):
    script = [REFUND, REFUND], [("refund", {"amount": 40.0})], ["Done."]
    first, second = make(*script), make(*script)
    first.start()
    last_seq = session.view().last_seq
    second.start()
    assert (paid, second.heard, session.view().last_seq) == ([40] * 3, first.heard, last_seq)
    assert len(set(first.heard)) == 3
    second.start("m2")
    assert len(paid) == 6


@in_every_way
def test_only_the_edit_runs_and_the_model_is_told(make, person, paid, wait):
    def edit():
        with pytest.raises(interlog.LedgerError, match="amount"):
            person.answer(content={"amount": "all of it"})
        assert paid == []
        person.answer(content={"amount": BIG})

    agent = make([REFUND], ["Done."], confirm=["refund"], wait=wait)
    assert (finish(agent, edit), paid) == ("Done.", [BIG])
    assert agent.heard == [
        f'A person changed the arguments of this call to: {{"amount":{BIG}}}\npaid {BIG} as 2'
    ]


def spent(framework, responses):
    cost = {"cost_usd": Decimal("0.1")} if framework is frameworks.Pydantic else {}
    return {name: responses * amount for name, amount in (frameworks.TOKENS | cost).items()}


@pytest.mark.parametrize("framework", [*frameworks.PLAIN, frameworks.OpenAIStreamed])
def test_each_response_counts_once_across_a_pause_and_a_replay(make, framework, person, session, wait):
    script = [("refund", {"amount": 1})], [QUESTION], ["Done."]
    assert finish(make(*script, wait=wait), lambda: person.answer(content={"n": 7})) == "Done."
    again = make(*script)
    again.input_tokens = 999
    assert again.start() == "Done."
    assert [event.data.usage for event in session.events() if event.type == "turn_ended"] == [
        spent(framework, 3)
    ]


def test_an_odd_count_does_not_fail_the_run(make, session):
    agent = make(["Done."])
    agent.input_tokens = -1
    with pytest.warns(interlog.UsageWarning, match="input_tokens"):
        assert agent.start() == "Done."
    usage = session.view().turns[0].usage
    assert ("input_tokens" in usage, usage["output_tokens"]) == (False, 20)


def test_a_decline_reaches_the_model(make, person, paid, wait):
    agent = make([REFUND], ["Sorry."], confirm=True, wait=wait)
    assert (finish(agent, lambda: person.answer("decline", message="Too much")), paid) == ("Sorry.", [])
    assert "Too much" in agent.heard[0]


def test_an_approval_expires(make, paid):
    agent = make([REFUND], ["Sorry."], confirm=True, expires_in=0.001)
    assert (agent.start(), paid) == ("Sorry.", [])
    assert "deadline passed" in agent.heard[0]


def test_a_built_in_tool_asks_a_person(make, person, session, wait):
    session.configure(meta_tools=["agent_feedback"])
    feedback = ("agent_feedback", {"rating": "worked"})
    agent = make([QUESTION, feedback], ["Thanks."], wait=wait, for_requester=["request_input"])
    assert finish(agent, lambda: person.answer(content={"n": 7})) == "Thanks."
    assert any("7" in each for each in agent.heard)
    view = session.view()
    assert (view.parts[0].audience, len(view.meta_events)) == ("requester", 1)


def test_to_resume_does_not_answer_a_question(make):
    agent = make([QUESTION], ["Thanks."], wait=False)
    assert isinstance(agent.resume(agent.start()), Paused)


def test_the_built_in_tools_can_be_left_out(make):
    agent = make(["Hi."], built_in_tools=False)
    agent.start()
    assert agent.offered == ["refund"]


@in_every_way
def test_to_resume_is_no_approval_and_a_state_resumed_twice_pays_once(make, person, session, paid):
    agent = make([REFUND], [REFUND], ["Done."], confirm=["refund"], wait=False)
    paused = agent.resume(agent.start())
    assert isinstance(paused, Paused) and paid == []
    person.answer()

    async def together():
        return await asyncio.gather(agent.aresume(paused), agent.aresume(paused))

    again = [*asyncio.run(together()), agent.resume(paused)]
    assert (paid, story(session)) == ([40], [("refund", "succeeded"), ("refund", "pending")])
    person.answer()
    assert ([agent.resume(each) for each in again], paid) == (["Done."] * 3, [40, 40])


def test_calls_in_one_response_are_settled_one_by_one(make, ledger, name, person, paid):
    def search() -> str:
        """Asks nobody."""
        paid.append("search")
        return "found"

    calls = [REFUND, ("search", {}), REFUND, ("refund", {"amount": 5})]
    agent = make(calls, ["Done."], confirm=["refund"], wait=False)
    agent.tools.append(search)
    paused = agent.start()
    ledger.answer(next(part for part in ledger.pending(root=name) if part.args["amount"] == 40), "accept")
    paused = agent.resume(paused)
    assert paid == ["search", 40]
    person.answer("decline")
    person.answer("decline")
    assert (agent.resume(paused), paid) == ("Done.", ["search", 40])


@in_every_way
def test_an_unknown_outcome_stops_the_run_until_it_is_resolved(make, ledger, person, session, paid):
    agent = make([REFUND], ["Done."], confirm=["refund"], wait=False, grace=0)
    paused = agent.start()
    part = person.answer()
    session.record(ToolClaimed(part=part.part, worker="one that died"))
    for attempt in (agent.start, lambda: agent.resume(paused)):
        with pytest.raises(OutcomeUnknown) as doubt:
            attempt()
    assert (agent.heard, paid, len(story(session))) == ([], [], 1)
    ledger.resolve(doubt.value.part, "paid by hand")
    assert (agent.resume(paused), agent.heard, paid) == ("Done.", ["paid by hand"], [])


def test_a_doubt_inside_a_tool_stops_the_run_too(make, session):
    def refund(amount: int) -> str:
        """Uses the ledger itself."""
        raise OutcomeUnknown(session.part(2))

    agent = make([REFUND], ["Done."], tools=[refund])
    with pytest.raises(OutcomeUnknown):
        agent.start()
    assert (agent.heard, story(session)) == ([], [("refund", "running")])


def test_an_effect_key_knows_a_reworded_call(make, paid):
    keys = {"refund": lambda args: "order-1"}
    make([REFUND], ["Done."], effect_keys=keys).start()
    agent = make([("refund", {"amount": 41})], ["Done."], effect_keys=keys)
    agent.start("m2")
    assert paid == [40]
    assert agent.heard == ['This call had been made already, with the arguments: {"amount":40}\npaid 40 as 2']


def test_a_call_that_lacks_what_its_effect_key_needs_is_the_models_mistake(make, paid):
    agent = make([REFUND], ["Sorry."], effect_keys={"refund": lambda args: args["order"]})
    assert (agent.start(), paid) == ("Sorry.", [])
    assert "lack 'order'" in agent.heard[0]


def test_a_tool_that_raises_has_failed_and_is_not_run_again(make, framework, session, paid):
    def refund(amount: int) -> str:
        """Fails."""
        paid.append(amount)
        raise RuntimeError("the bank is shut")

    agent = make([REFUND], ["Sorry."], tools=[refund])
    if issubclass(framework, frameworks.OpenAI):  # Each framework does what it would without the adapter.
        assert (agent.start(), agent.heard) == ("Sorry.", ["An error occurred while running the tool."])
    else:
        with pytest.raises(RuntimeError, match="the bank is shut"):
            agent.start()
    assert (agent.start(), paid, story(session)[0]) == ("Sorry.", [40], ("refund", "failed"))
    assert "the bank is shut" in agent.heard[0]


def test_values_past_the_ledgers_limit(make, session, paid):
    def read(pad: str) -> str:
        """Returns much."""
        paid.append(len(pad))
        return "x" * 300_000

    agent = make([("read", {"pad": "x" * 300_000})], [("read", {"pad": ""})], ["é" * 200_000], tools=[read])
    agent.start()
    assert "was not run" in agent.heard[0] and len(agent.heard[1]) == 300_000
    agent.start()
    call, text = session.view().parts
    assert (paid, call.outcome, agent.heard[1], text.text) == ([0], "result_lost", call.error, "é" * 200_000)


def test_a_new_message_supersedes_a_paused_run(make, session, paid):
    agent = make([REFUND], ["Done."], confirm=True, wait=False)
    paused = agent.start()
    make(["Never mind."]).start("m2")
    with pytest.raises(StaleTurn):
        agent.resume(paused)
    assert (paid, story(session)) == ([], [("refund", "superseded"), "Never mind."])


@in_every_way
def test_an_agent_inside_a_tool_joins_the_turn(make, person, session, paid):
    inner = make([REFUND], ["Paid."], confirm=["refund"], wait=False)

    def delegate() -> str:
        """Hands the work on."""
        return inner.start("another", "Pay")

    outer = make([("delegate", {})], ["Done."], tools=[delegate], wait=False)
    assert (finish(outer, person.answer), outer.heard, paid) == ("Done.", ["Paid."], [40])
    view = session.view()
    assert (len(view.turns), [part.channel for part in view.parts]) == (1, [None, None, "reasoning", "text"])


def test_an_agent_inside_a_tool_is_that_calls_usage(make, framework, session):
    def delegate() -> str:
        """Hands the work on."""
        interlog.reporter().add_usage({"handovers": 1})
        return make(["Paid."]).start("another", "Pay")

    make([("delegate", {})], ["Done."], tools=[delegate]).start()
    view = session.view()
    assert view.turns[0].usage == spent(framework, 2)
    assert view.parts[0].usage == spent(framework, 1) | {"handovers": 1}


def test_the_policy_decides_whatever_confirm_says(make, own_server, name, paid, wait):
    rule = '[[rule]]\nname = "{0}"\ntool = "refund"\nwhen = "args.amount == {1}"\nthen = "{0}"\n'
    with Ledger(own_server.url) as ledger:
        ledger.put_policy("".join(rule.format(*each) for each in [("deny", 1), ("ask", 2), ("allow", 3)]))
        calls = [[("refund", {"amount": amount})] for amount in (1, 2, 3)]
        agent = make(*calls[:2], ["Done."], using=ledger, wait=wait)
        finish(agent, lambda: ledger.answer(until(ledger.pending)[0], "accept"))
        assert "policy" in agent.heard[0]
        make(calls[2], ["Done."], using=ledger, confirm=True, wait=wait).start("m2")
    assert paid == [2, 3]


def test_nothing_runs_while_the_ledger_is_down(make, own_server, paid, wait):
    class Script(tuple):
        def __getitem__(self, step):
            own_server.stop()
            return [REFUND]

    with Ledger(own_server.url, retry_for=0) as ledger:
        agent = make(using=ledger, wait=wait)
        agent.script = Script()
        with pytest.raises(Unavailable):
            agent.start()
    assert (paid, agent.heard) == ([], [])


def test_a_mistake_in_the_options_is_not_passed_over(make, refund):
    for options in ({"confirm": "refund"}, {"confirm": [refund]}, {"confirm": None}, {"confrim": ["refund"]}):
        with pytest.raises(TypeError, match="conf"):
            make(["Hi."], **options).start()
    with pytest.warns(UserWarning, match="does not have: refnud"):
        make(["Hi."], confirm=["refnud"]).start()


def test_there_is_no_idempotency_key_outside_a_tool():
    with pytest.raises(LookupError, match="inside a tool"):
        interlog.current_idempotency_key()
