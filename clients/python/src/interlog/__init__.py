"""The client of Interlog: asking people and acting on their approval, safe to replay."""

from . import events
from ._json import Json, JsonText
from ._ledger import AsyncLedger
from ._questions import Reply
from ._replay import CallOptions
from ._run import Pending, RunOptions
from ._session import AsyncSession
from ._sync import Ledger, Session, TextStream, Turn
from ._text import AsyncTextStream
from ._tools import BUILT_IN_TOOLS
from ._turn import AsyncTurn
from .errors import (
    CallError,
    Declined,
    InterlogError,
    LedgerError,
    NotRun,
    OutcomeUnknown,
    ResultNotRecorded,
    StaleTurn,
    ToolFailed,
    Unavailable,
)
from .forms import Choice, Field
from .replies import AppendResult, FeedItem, Lookup, SessionInfo, Tool
from .views import Event, Part, PartState, Update, View

__all__ = [
    "BUILT_IN_TOOLS",
    "AppendResult",
    "AsyncLedger",
    "AsyncSession",
    "AsyncTextStream",
    "AsyncTurn",
    "CallError",
    "CallOptions",
    "Choice",
    "Declined",
    "Event",
    "FeedItem",
    "Field",
    "InterlogError",
    "Json",
    "JsonText",
    "Ledger",
    "LedgerError",
    "Lookup",
    "NotRun",
    "OutcomeUnknown",
    "Part",
    "PartState",
    "Pending",
    "Reply",
    "ResultNotRecorded",
    "RunOptions",
    "Session",
    "SessionInfo",
    "StaleTurn",
    "TextStream",
    "Tool",
    "ToolFailed",
    "Turn",
    "Unavailable",
    "Update",
    "View",
    "events",
]
