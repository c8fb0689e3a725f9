"""The data of each type of event.

`None` leaves a field out. To send a JSON null, give `JsonText("null")`.
"""

from dataclasses import dataclass

from ._generated.events import *  # noqa: F403
from ._generated.events import EventData
from ._generated.forms import QuestionKind as QuestionKind


@dataclass(frozen=True)
class NewEvent:
    """An event with an id of your choice, which any process can safely send again."""

    data: EventData
    id: str | None = None
