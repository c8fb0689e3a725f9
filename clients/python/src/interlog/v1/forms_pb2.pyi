from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ElicitationKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ELICITATION_KIND_UNSPECIFIED: _ClassVar[ElicitationKind]
    ELICITATION_KIND_FORM: _ClassVar[ElicitationKind]
    ELICITATION_KIND_QUESTIONS: _ClassVar[ElicitationKind]
    ELICITATION_KIND_PROMPT: _ClassVar[ElicitationKind]
    ELICITATION_KIND_URL: _ClassVar[ElicitationKind]

class FieldType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FIELD_TYPE_UNSPECIFIED: _ClassVar[FieldType]
    FIELD_TYPE_STRING: _ClassVar[FieldType]
    FIELD_TYPE_NUMBER: _ClassVar[FieldType]
    FIELD_TYPE_INTEGER: _ClassVar[FieldType]
    FIELD_TYPE_BOOLEAN: _ClassVar[FieldType]

class FieldFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FIELD_FORMAT_UNSPECIFIED: _ClassVar[FieldFormat]
    FIELD_FORMAT_DATE: _ClassVar[FieldFormat]
    FIELD_FORMAT_DATE_TIME: _ClassVar[FieldFormat]
    FIELD_FORMAT_EMAIL: _ClassVar[FieldFormat]
    FIELD_FORMAT_URI: _ClassVar[FieldFormat]
    FIELD_FORMAT_MULTILINE: _ClassVar[FieldFormat]
    FIELD_FORMAT_CRON: _ClassVar[FieldFormat]
ELICITATION_KIND_UNSPECIFIED: ElicitationKind
ELICITATION_KIND_FORM: ElicitationKind
ELICITATION_KIND_QUESTIONS: ElicitationKind
ELICITATION_KIND_PROMPT: ElicitationKind
ELICITATION_KIND_URL: ElicitationKind
FIELD_TYPE_UNSPECIFIED: FieldType
FIELD_TYPE_STRING: FieldType
FIELD_TYPE_NUMBER: FieldType
FIELD_TYPE_INTEGER: FieldType
FIELD_TYPE_BOOLEAN: FieldType
FIELD_FORMAT_UNSPECIFIED: FieldFormat
FIELD_FORMAT_DATE: FieldFormat
FIELD_FORMAT_DATE_TIME: FieldFormat
FIELD_FORMAT_EMAIL: FieldFormat
FIELD_FORMAT_URI: FieldFormat
FIELD_FORMAT_MULTILINE: FieldFormat
FIELD_FORMAT_CRON: FieldFormat

class Form(_message.Message):
    __slots__ = ("message", "context", "url", "fields", "warnings")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    message: str
    context: str
    url: str
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, message: _Optional[str] = ..., context: _Optional[str] = ..., url: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class Field(_message.Message):
    __slots__ = ("name", "label", "description", "type", "format", "required", "nullable", "default", "choices", "multiple", "allow_other", "decimal", "minimum", "maximum", "exclusive_minimum", "exclusive_maximum", "multiple_of", "min_length", "max_length", "min_items", "max_items", "unique_items", "patterns", "hints")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    NULLABLE_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    MULTIPLE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_OTHER_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_FIELD_NUMBER: _ClassVar[int]
    MINIMUM_FIELD_NUMBER: _ClassVar[int]
    MAXIMUM_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_MINIMUM_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_MAXIMUM_FIELD_NUMBER: _ClassVar[int]
    MULTIPLE_OF_FIELD_NUMBER: _ClassVar[int]
    MIN_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MIN_ITEMS_FIELD_NUMBER: _ClassVar[int]
    MAX_ITEMS_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PATTERNS_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    label: str
    description: str
    type: FieldType
    format: FieldFormat
    required: bool
    nullable: bool
    default: str
    choices: _containers.RepeatedCompositeFieldContainer[Choice]
    multiple: bool
    allow_other: bool
    decimal: bool
    minimum: str
    maximum: str
    exclusive_minimum: str
    exclusive_maximum: str
    multiple_of: str
    min_length: int
    max_length: int
    min_items: int
    max_items: int
    unique_items: bool
    patterns: _containers.RepeatedScalarFieldContainer[str]
    hints: str
    def __init__(self, name: _Optional[str] = ..., label: _Optional[str] = ..., description: _Optional[str] = ..., type: _Optional[_Union[FieldType, str]] = ..., format: _Optional[_Union[FieldFormat, str]] = ..., required: bool = ..., nullable: bool = ..., default: _Optional[str] = ..., choices: _Optional[_Iterable[_Union[Choice, _Mapping]]] = ..., multiple: bool = ..., allow_other: bool = ..., decimal: bool = ..., minimum: _Optional[str] = ..., maximum: _Optional[str] = ..., exclusive_minimum: _Optional[str] = ..., exclusive_maximum: _Optional[str] = ..., multiple_of: _Optional[str] = ..., min_length: _Optional[int] = ..., max_length: _Optional[int] = ..., min_items: _Optional[int] = ..., max_items: _Optional[int] = ..., unique_items: bool = ..., patterns: _Optional[_Iterable[str]] = ..., hints: _Optional[str] = ...) -> None: ...

class Choice(_message.Message):
    __slots__ = ("value", "label", "description")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    value: str
    label: str
    description: str
    def __init__(self, value: _Optional[str] = ..., label: _Optional[str] = ..., description: _Optional[str] = ...) -> None: ...
