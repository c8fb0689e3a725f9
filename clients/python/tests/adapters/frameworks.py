"""Each framework behind one face, with a scripted model that gives its calls new ids each time it is asked.

A script is a list of responses. A response is a list of texts and of `(tool, args)`.
"""

import asyncio
import json
import uuid
from decimal import Decimal

import agents
import pydantic_ai
from agents import testing
from agents.usage import InputTokensDetails, OutputTokensDetails
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai import messages as pydantic
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from interlog.langchain import InterlogMiddleware
from interlog.openai_agents import InterlogRunner
from interlog.pydantic_ai import InterlogCapability

agents.set_tracing_disabled(True)


# What each response uses up.
TOKENS = {"input_tokens": 100, "output_tokens": 20, "cache_read_tokens": 60, "reasoning_tokens": 5}


def new_id():
    return f"call_{uuid.uuid4().hex}"


class Paused:
    def __init__(self, state):
        self.state = state


class Framework:
    """`start` and `resume` return the agent's last words, or `Paused`."""

    input_tokens = 100

    def __init__(self, ledger, session, script, tools, **options):
        self.ledger, self.session, self.script, self.tools = ledger, session, script, tools
        self.options = options
        self.heard, self.offered = [], []

    def respond(self, step, heard, offered):
        self.heard, self.offered = heard, offered
        return self.script[step]

    def start(self, message_id="m1", text="Refund me"):
        return asyncio.run(self.astart(message_id, text))

    def resume(self, paused):
        return asyncio.run(self.aresume(paused))


class ScriptedChat(BaseChatModel):
    owner: object
    offered: list = []  # noqa: RUF012
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        names = [tool["function"]["name"] if isinstance(tool, dict) else tool.name for tool in tools]
        return self.model_copy(update={"offered": names})

    def _generate(self, messages, stop=None, run_manager=None, **_):
        asked = max(n for n, each in enumerate(messages) if isinstance(each, HumanMessage))
        step = sum(isinstance(each, AIMessage) for each in messages[asked:])
        heard = [each.text for each in messages[asked:] if isinstance(each, ToolMessage)]
        items = self.owner.respond(step, heard, self.offered)
        calls = [
            {"name": item[0], "args": item[1], "id": new_id()} for item in items if isinstance(item, tuple)
        ]
        text = "".join(item for item in items if isinstance(item, str))
        message = AIMessage(text, tool_calls=calls)
        message.usage_metadata = {
            "input_tokens": self.owner.input_tokens,
            "output_tokens": 20,
            "total_tokens": 120,
            "input_token_details": {"cache_read": 60},
            "output_token_details": {"reasoning": 5},
        }
        return ChatResult(generations=[ChatGeneration(message=message)])


class LangChain(Framework):
    before = ()

    def agent(self, saver):
        middleware = [*self.before, InterlogMiddleware(self.ledger, **self.options)]
        return create_agent(ScriptedChat(owner=self), self.tools, middleware=middleware, checkpointer=saver)

    async def invoke(self, agent, input, config):
        return await agent.ainvoke(input, config)

    async def astart(self, message_id="m1", text="Refund me"):
        input = {"messages": [HumanMessage(text, id=message_id)]}
        return await self.go(InMemorySaver(), input)

    async def aresume(self, paused):
        saver = InMemorySaver()  # A copy, so that one state can be resumed twice.
        for thread, spaces in paused.state.storage.items():
            for space, checkpoints in spaces.items():
                saver.storage[thread][space].update(checkpoints)
        saver.writes.update({key: dict(writes) for key, writes in paused.state.writes.items()})
        saver.blobs.update(paused.state.blobs)
        return await self.go(saver, None)

    async def go(self, saver, input):
        self.result = await self.invoke(
            self.agent(saver), input, {"configurable": {"thread_id": self.session}}
        )
        return Paused(saver) if "__interrupt__" in self.result else self.result["messages"][-1].text


class LangChainBlocking(LangChain):
    async def invoke(self, agent, input, config):
        return await asyncio.to_thread(agent.invoke, input, config)


class OpenAI(Framework):
    def model(self):
        def respond(call):
            step = len({item["id"].split("-")[0] for item in call.input if "id" in item})
            heard = [str(item["output"]) for item in call.input if item.get("type") == "function_call_output"]
            items, response = self.respond(step, heard, [tool.name for tool in call.tools]), new_id()
            output = [
                testing.assistant_message(item, item_id=f"{response}-{n}")
                if isinstance(item, str)
                else testing.function_call(*item, call_id=new_id(), item_id=f"{response}-{n}")
                for n, item in enumerate(items)
            ]
            usage = agents.Usage(
                input_tokens=self.input_tokens,
                output_tokens=20,
                input_tokens_details=InputTokensDetails.model_construct(
                    cached_tokens=60, cache_write_tokens=0
                ),
                output_tokens_details=OutputTokensDetails(reasoning_tokens=5),
            )
            return testing.ModelStep(output, usage)

        return testing.ScriptedModel([testing.ModelStep(responder=respond)] * 20)

    def agent(self):
        tools = [agents.function_tool(tool) if callable(tool) else tool for tool in self.tools]
        return agents.Agent("clerk", model=self.model(), tools=tools)

    async def invoke(self, runner, *args, **names):
        return await runner.run(*args, **names)

    async def astart(self, message_id="m1", text="Refund me"):
        runner = InterlogRunner(self.ledger, **self.options)
        self.result = await self.invoke(
            runner, self.agent(), text, session_name=self.session, message_id=message_id
        )
        if self.result.interruptions:
            return Paused((message_id, self.result.to_state().to_string()))
        return self.result.final_output

    async def aresume(self, paused):
        return await self.astart(paused.state[0], json.loads(paused.state[1]))


class OpenAIStreamed(OpenAI):
    async def invoke(self, runner, *args, **names):
        result = await runner.run_streamed(*args, **names)
        async for _ in result.stream_events():
            pass
        return result


class Pydantic(Framework):
    before = ()

    def parts(self, messages, info):
        step = sum(isinstance(each, pydantic.ModelResponse) for each in messages)
        heard = []
        for part in (part for each in messages[1:] if each.kind == "request" for part in each.parts):
            if isinstance(part, pydantic.UserPromptPart):
                heard[-1:] = [f"{''.join(part.content)}\n{each}" for each in heard[-1:]]
            else:
                heard.append(str(part.content))
        items = self.respond(step, heard, [tool.name for tool in info.function_tools])
        return [
            pydantic.TextPart(item) if isinstance(item, str) else pydantic.ToolCallPart(*item, new_id())
            for item in items
        ]

    async def stream(self, messages, info):
        for n, part in enumerate(self.parts(messages, info)):
            if isinstance(part, pydantic.TextPart):
                yield part.content
            else:
                yield {
                    n: DeltaToolCall(part.tool_name, part.args_as_json_str(), tool_call_id=part.tool_call_id)
                }

    def response(self, *args):
        usage = pydantic_ai.RequestUsage(
            input_tokens=self.input_tokens,
            output_tokens=20,
            cache_read_tokens=60,
            output_reasoning_tokens=5,
            cost=Decimal("0.1"),
        )
        return pydantic.ModelResponse(self.parts(*args), usage=usage)

    def agent(self):
        return pydantic_ai.Agent(
            FunctionModel(self.response, stream_function=self.stream),
            name="clerk",
            tools=self.tools,
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[InterlogCapability(self.ledger, **self.options), *self.before],
        )

    async def invoke(self, *args, **options):
        return await self.agent().run(*args, **options)

    async def astart(self, message_id="m1", text="Refund me"):
        return await self.go(text, run_id=message_id)

    async def aresume(self, paused):
        saved, requests = paused.state
        history = pydantic.ModelMessagesTypeAdapter.validate_json(saved)
        return await self.go(
            message_history=history, deferred_tool_results=requests.build_results(approve_all=True)
        )

    async def go(self, *args, **options):
        self.result = await self.invoke(*args, conversation_id=self.session, **options)
        output = self.result.output
        return output if isinstance(output, str) else Paused((self.result.all_messages_json(), output))


class PydanticStreamed(Pydantic):
    async def invoke(self, *args, **options):
        async def drain(_, events):
            async for _ in events:
                pass

        return await self.agent().run(*args, event_stream_handler=drain, **options)


PLAIN = [LangChain, OpenAI, Pydantic]
ALL = [*PLAIN, LangChainBlocking, OpenAIStreamed, PydanticStreamed]
