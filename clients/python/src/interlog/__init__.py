"""The client of Interlog: asking people and acting on their approval, safe to replay."""

from . import access, events, policy, stats
from ._adapter import AdapterOptions, current_idempotency_key
from ._blocking import Ledger, Session, TextStream, Turn
from ._json import Json, JsonText
from ._json import dumps as stringify_json
from ._json import loads as parse_json
from ._ledger import AsyncLedger
from ._notices import Notice, NoticeData, NoticeType, read_notice
from ._options import CallOptions, ClientToolOptions, RecordOptions, RunOptions
from ._progress import Reporter, reporter
from ._questions import Reply
from ._run import Pending
from ._session import AsyncSession
from ._text import AsyncTextStream
from ._tools import BUILT_IN_TOOLS, is_built_in
from ._turn import AsyncTurn
from .access import AuditRecord, Caller, GuestToken, NewToken, Role, TokenInfo
from .errors import (
    AlreadyVoted,
    ApprovalRequired,
    ArgsDifferWarning,
    AwaitingClaim,
    CallError,
    DamageWarning,
    Declined,
    DroppedCallWarning,
    InterlogError,
    InvalidNotice,
    LedgerError,
    NotAnApprover,
    NotRun,
    OutcomeUnknown,
    PolicyDenied,
    ResultNotRecorded,
    StaleAnswer,
    StaleTurn,
    ToolFailed,
    Unavailable,
)
from .forms import Choice, Field
from .policy import PolicyTrial, PolicyVersion
from .replies import (
    AppendResult,
    DecisionSearch,
    FeedItem,
    FormCheck,
    Lookup,
    PendingSearch,
    SessionInfo,
    SessionSearch,
    Tool,
)
from .stats import Stats
from .views import (
    Audience,
    CallProgress,
    Decision,
    Event,
    Imported,
    Judgement,
    Outcome,
    Part,
    PartState,
    Update,
    View,
    Vote,
)

__all__ = [
    "BUILT_IN_TOOLS",
    "AdapterOptions",
    "AlreadyVoted",
    "AppendResult",
    "ApprovalRequired",
    "ArgsDifferWarning",
    "AsyncLedger",
    "AsyncSession",
    "AsyncTextStream",
    "AsyncTurn",
    "Audience",
    "AuditRecord",
    "AwaitingClaim",
    "CallError",
    "CallOptions",
    "CallProgress",
    "Caller",
    "Choice",
    "ClientToolOptions",
    "DamageWarning",
    "Decision",
    "DecisionSearch",
    "Declined",
    "DroppedCallWarning",
    "Event",
    "FeedItem",
    "Field",
    "FormCheck",
    "GuestToken",
    "Imported",
    "InterlogError",
    "InvalidNotice",
    "Json",
    "JsonText",
    "Judgement",
    "Ledger",
    "LedgerError",
    "Lookup",
    "NewToken",
    "NotAnApprover",
    "NotRun",
    "Notice",
    "NoticeData",
    "NoticeType",
    "Outcome",
    "OutcomeUnknown",
    "Part",
    "PartState",
    "Pending",
    "PendingSearch",
    "PolicyDenied",
    "PolicyTrial",
    "PolicyVersion",
    "RecordOptions",
    "Reply",
    "Reporter",
    "ResultNotRecorded",
    "Role",
    "RunOptions",
    "Session",
    "SessionInfo",
    "SessionSearch",
    "StaleAnswer",
    "StaleTurn",
    "Stats",
    "TextStream",
    "TokenInfo",
    "Tool",
    "ToolFailed",
    "Turn",
    "Unavailable",
    "Update",
    "View",
    "Vote",
    "access",
    "current_idempotency_key",
    "events",
    "is_built_in",
    "parse_json",
    "policy",
    "read_notice",
    "reporter",
    "stats",
    "stringify_json",
]
