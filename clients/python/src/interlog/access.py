"""Who is asking, tokens, guests and the audit log."""

from typing import Literal

from ._generated.access import AuditRecord, Caller, GuestToken, NewToken, TokenInfo

__all__ = ["AuditRecord", "Caller", "GuestToken", "NewToken", "Role", "TokenInfo"]

Role = Literal["agent", "responder", "delegate", "reader", "telemetry", "admin"]
"""What a token may do."""
