"""The methods of `Part`, whose fields are generated."""


class PartMethods:
    """Other generated classes hold a `Part`, so it inherits its methods where `View` adds them."""

    state: object
    outcome: object

    @property
    def waiting(self) -> bool:
        """It waits for a person."""
        return self.state in ("pending", "parked")

    @property
    def refused(self) -> bool:
        """A person rejected or dismissed it."""
        return self.state in ("declined", "cancelled") and self.outcome in (None, "declined")

    def __repr__(self) -> str:
        # Short, and with no values, since it ends up in logs.
        names = ("session", "part", "kind", "tool", "state")
        return f"Part({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"
