"""A runner for the OpenAI Agents SDK. It needs the extra `interlog[openai-agents]`."""

from ._runner import InterlogRunner

__all__ = ["InterlogRunner"]
