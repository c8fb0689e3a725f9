"""The methods of `Part`, whose fields are generated."""

from dataclasses import replace
from typing import Any, TypeVar, cast

P = TypeVar("P", bound="PartMethods")


class PartMethods:
    """Other generated classes hold a `Part`, so it inherits its methods where `View` adds them."""

    state: object
    outcome: object
    approved_by: object
    approved_at: object
    options: object
    reuse_approval: bool
    as_answered: Any
    policy: Any

    @property
    def waiting(self) -> bool:
        """It waits for a person."""
        return self.state in ("pending", "parked")

    @property
    def refused(self) -> bool:
        """A person rejected or dismissed it, or the policy denied it."""
        return self.state in ("declined", "cancelled") and self.outcome in (None, "declined")

    @property
    def denied(self) -> bool:
        """The policy denied it, and no person was asked."""
        return self.state == "declined" and self.policy is not None and self.policy.outcome == "deny"

    @property
    def never_ran(self) -> bool:
        """It was approved, and it ended before any worker claimed it."""
        # A guest is told when another person approved, and not who.
        was_approved = self.approved_by is not None or self.approved_at is not None
        return was_approved and self.state in ("expired", "superseded", "withdrawn")

    @property
    def offers_standing(self) -> bool:
        """A plain approval is meant to cover identical calls too. Say so, or answer with `once`."""
        return self.reuse_approval and not self.options

    def as_it_was_answered(self: P) -> P:
        """The part with the render that its answer was given to, which a later hint does not change."""
        if self.as_answered is None:
            return self
        render = self.as_answered.render
        return cast(P, replace(cast(Any, self), render=render, render_kind=render and render["kind"]))

    def __repr__(self) -> str:
        # Short, and with no values, since it ends up in logs.
        names = ("session", "part", "kind", "tool", "state")
        return f"Part({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"
