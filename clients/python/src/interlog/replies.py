"""The ledger's smaller replies."""

from dataclasses import dataclass

from ._generated.ledger import *  # noqa: F403
from ._generated.ledger import ToolFields
from ._json import Json
from .views import Event, Guidance, Part, PartState  # noqa: F401
from .views import SessionInfo as SessionInfo


@dataclass(frozen=True, kw_only=True)
class Tool(ToolFields):
    """A built-in tool, as a model is told of it."""

    def for_anthropic(self) -> dict[str, Json]:
        """An entry of `tools` in Anthropic's Messages API."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}

    def for_openai(self) -> dict[str, Json]:
        """An entry of `tools` in OpenAI's Chat Completions API, or LangChain's `bind_tools`."""
        named = {"name": self.name, "description": self.description}
        return {"type": "function", "function": named | {"parameters": self.input_schema}}
