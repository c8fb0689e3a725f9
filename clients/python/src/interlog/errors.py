"""What can go wrong. Every exception survives pickling, as task queues need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from ._json import Json, is_nothing
from .views import Part


class InterlogError(Exception):
    """The base of this package's exceptions."""


class LedgerError(InterlogError):
    """The ledger refused a request or was out of reach. From `run`: the function was not called."""

    def __init__(
        self,
        reason: str,
        message: str,
        part: Part | None = None,
        fields: dict[str, str] | None = None,
        event: int | None = None,
    ) -> None:
        super().__init__(reason, message)
        self.reason = reason
        """For programs, such as `ALREADY_SETTLED`."""
        self.message = message
        """For people. It may quote a value."""
        self.part = part
        """The part concerned, as it stands."""
        self.fields = fields or {}
        """A field's name, and what is wrong with it."""
        self.event = event
        """The index in the batch of the event at fault."""

    def __str__(self) -> str:
        return f"{self.message} ({self.reason})"


class Unavailable(LedgerError):
    """The ledger gave no service for as long as the client retried."""


class StaleTurn(LedgerError):
    """A later turn has begun. Stop working on this one."""


class StaleAnswer(LedgerError):
    """What the person saw has changed since `seen_seq`. The part still waits, so show it again."""


class AwaitingClaim(LedgerError):
    """A turn with `keep_approved` would drop an approved call. Run or withdraw that call first."""


class ApprovalRequired(LedgerError):
    """The policy asks for an approval, and the sender would not have waited for it. Use `run`."""


class PolicyDenied(LedgerError):
    """The policy denies an edit, or a call that was not made through `run`. Nothing was stored."""


class NotAnApprover(LedgerError):
    """The call's rule leaves it to other people. `part.policy` names them."""


class AlreadyVoted(LedgerError):
    """This person has accepted these arguments already. The call waits for someone else."""


class CallError(InterlogError):
    """A call has no result to return."""

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        self.part = part
        """The call. Its `error` or `output` is worded for a model."""

    def __str__(self) -> str:
        return f"{self.part.tool} (part {self.part.part} of {self.part.session}) {self._what_happened()}"

    def _what_happened(self) -> str:
        return f"has no result: it is {self.part.state}"


class NotRun(CallError):
    """The call was closed without running. `part.state` says how: `expired`, say."""

    @property
    def reason(self) -> str | None:
        """The person's words, the message of the rule that denied the call, or why it was closed."""
        return self.part.reason

    def _what_happened(self) -> str:
        return f"was not run: it is {self.part.state}" + (f": {self.reason}" if self.reason else "")


class Declined(NotRun):
    """A person rejected or dismissed the call, or the policy denied it: see `part.denied`."""

    def __str__(self) -> str:
        return self.part.error if self.part.denied and self.part.error else super().__str__()


class ToolFailed(CallError):
    """The function raised, now (see `__cause__`) or in the attempt that ran it."""

    def _what_happened(self) -> str:
        return f"failed: {self.part.error}"


class OutcomeUnknown(CallError):
    """Another attempt began the call and has recorded no end: it died, or it still runs."""

    @property
    def idempotency_key(self) -> str:
        """The key that the function was given: the call's own argument of that name, if it has one."""
        args = stored_args(self.part)
        own = args.get("idempotency_key") if isinstance(args, dict) else None
        return idempotency_key(self.part) if own is None else str(own)

    def _what_happened(self) -> str:
        return (
            "was begun by another attempt and has no recorded end. "
            "Find out whether it took effect, and record that with `Ledger.resolve`"
        )


class ResultNotRecorded(CallError):
    """The function ran, but the ledger does not have its result. Do not run it again."""

    def __init__(self, part: Part, result: object = None) -> None:
        super().__init__(part)
        self.result = result
        """What the function returned, if it ran in this attempt."""

    def __reduce__(self) -> tuple[type[ResultNotRecorded], tuple[Part]]:
        return type(self), (self.part,)  # The result may be anything.

    def _what_happened(self) -> str:
        return f"ran, but its result is not in the ledger: {self.__cause__ or self.part.error}"


class InvalidNotice(InterlogError):
    """A request is not a notice that can be trusted. Answer it with a 400, and do not act on it."""

    def __init__(
        self, reason: Literal["MISSING_HEADER", "BAD_SIGNATURE", "BAD_TIMESTAMP", "BAD_BODY"], message: str
    ) -> None:
        super().__init__(reason, message)
        self.reason = reason
        """For programs."""
        self.message = message
        """For people. It holds no secret."""

    def __str__(self) -> str:
        return f"{self.message} ({self.reason})"


class ArgsDifferWarning(UserWarning):
    """An `effect_key` found a call with other arguments, and that call stands."""


class UsageWarning(UserWarning):
    """Some usage is not recorded. The call or the turn has ended all the same."""


class DroppedCallWarning(UserWarning):
    """A call was approved, but its turn ended before it ran."""


class DamageWarning(UserWarning):
    """A list or the feed is not complete, because stored events are damaged."""

    def __init__(self, message: str, sessions: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.sessions = sorted(sessions)
        """The sessions that are known to be damaged."""


def stored_args(part: Part) -> Json:
    """The only arguments with which a call may run."""
    args = part.args if part.approved_args is None else part.approved_args
    return {} if is_nothing(args) else args


def idempotency_key(part: Part) -> str:
    """Names a call for good, in the same way as the other SDKs."""
    return f"{part.session}:{part.part}"
