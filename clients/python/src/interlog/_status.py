"""A failed RPC as a `LedgerError`."""

from __future__ import annotations

from typing import Any

import grpc
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from ._codec import decode
from .errors import (
    AlreadyVoted,
    ApprovalRequired,
    AwaitingClaim,
    LedgerError,
    NotAnApprover,
    PolicyDenied,
    StaleAnswer,
    StaleTurn,
    Unavailable,
)
from .v1 import errors_pb2
from .views import Part

_CLASSES: dict[str, type[LedgerError]] = {
    "RESOURCE_EXHAUSTED": Unavailable,
    "UNAVAILABLE": Unavailable,
    "OUTCOME_UNKNOWN": Unavailable,
    "STALE_TURN": StaleTurn,
    "STALE_ANSWER": StaleAnswer,
    "AWAITING_CLAIM": AwaitingClaim,
    "APPROVAL_REQUIRED": ApprovalRequired,
    "POLICY_DENIED": PolicyDenied,
    "NOT_AN_APPROVER": NotAnApprover,
    "ALREADY_VOTED": AlreadyVoted,
}

# For a status that the ledger did not make. Any other code means that the connection failed.
_REASONS = {
    grpc.StatusCode.RESOURCE_EXHAUSTED: "RESOURCE_EXHAUSTED",
    grpc.StatusCode.OUT_OF_RANGE: "TOO_LARGE",
    grpc.StatusCode.UNAUTHENTICATED: "UNAUTHENTICATED",
    grpc.StatusCode.PERMISSION_DENIED: "PERMISSION_DENIED",
    grpc.StatusCode.UNIMPLEMENTED: "NOT_FOUND",
}

_DETAILS_FIELD = 3


def error_from_message(error: errors_pb2.Error) -> LedgerError:
    """The exception for the ledger's own account of an error."""
    known = error.reason in errors_pb2.ErrorReason.values()
    name = errors_pb2.ErrorReason.Name(error.reason) if known else "INTERNAL"
    reason = name.removeprefix("ERROR_REASON_")
    return _CLASSES.get(reason, LedgerError)(
        reason,
        error.message,
        decode(Part, error.part) if error.HasField("part") else None,
        dict(sorted(error.fields.items())),
        error.event if error.HasField("event") else None,
    )


def error_from_status(status: grpc.RpcError, *, writes: bool = False) -> LedgerError:
    """The exception for a failed RPC. `writes` says that it may have stored something."""
    if (error := _ledger_error(status)) is not None:
        return error_from_message(error)
    details = status.details() or status.code().name
    if status.code() == grpc.StatusCode.UNIMPLEMENTED:
        details += ". Check the server's address and its path, and that it is no older than this SDK"
    in_doubt = writes and "failed to connect" not in details
    reason = _REASONS.get(status.code(), "OUTCOME_UNKNOWN" if in_doubt else "UNAVAILABLE")
    return _CLASSES.get(reason, LedgerError)(reason, details)


def _ledger_error(status: Any) -> errors_pb2.Error | None:
    # Reading `google.rpc.Status` by field number spares users a dependency on Google's protos.
    for key, value in status.trailing_metadata() or ():
        if key == "grpc-status-details-bin":
            fields: Any = UnknownFieldSet(Empty.FromString(value))
            for field in fields:
                error = errors_pb2.Error()
                is_detail = field.field_number == _DETAILS_FIELD
                if is_detail and AnyMessage.FromString(field.data).Unpack(error):
                    return error
    return None
