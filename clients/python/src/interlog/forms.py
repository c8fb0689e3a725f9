"""A question as the ledger read it. `proto/interlog/v1/forms.proto` documents each field."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ._json import Json

QuestionKind = Literal["form", "questions", "prompt", "url"]


@dataclass(frozen=True, kw_only=True)
class Choice:
    """One value to pick."""

    value: Json
    label: str
    description: str | None = None


@dataclass(frozen=True, kw_only=True)
class Field:
    """One input of a form."""

    name: str
    label: str
    description: str | None = None
    type: Literal["string", "number", "integer", "boolean"]
    format: Literal["date", "date-time", "email", "uri", "multiline", "cron"] | None = None
    required: bool = False
    nullable: bool = False
    default: Json = None
    choices: list[Choice] = field(default_factory=list)
    multiple: bool = False
    allow_other: bool = False
    decimal: bool = False
    minimum: Json = None
    maximum: Json = None
    exclusive_minimum: Json = None
    exclusive_maximum: Json = None
    multiple_of: Json = None
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    unique_items: bool = False
    patterns: list[str] = field(default_factory=list)
    hints: Json = None


@dataclass(frozen=True, kw_only=True)
class Form:
    """How a question is shown."""

    message: str
    context: str | None = None
    url: str | None = None
    fields: list[Field] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
