"""What the adapters for agent frameworks share. An adapter only translates to and from its framework."""

from .adapter import Adapter
from .place import Call, Place
from .run import Result, Run, Tool, ToolError, current_idempotency_key
from .settings import AdapterOptions

__all__ = [
    "Adapter",
    "AdapterOptions",
    "Call",
    "Place",
    "Result",
    "Run",
    "Tool",
    "ToolError",
    "current_idempotency_key",
]
