# Generated from protos/hpt/v1/report.proto by `make protos`. Do not edit.
# mypy: disable-error-code=type-arg
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_CONTINUE: _ClassVar[Verdict]
    VERDICT_PRUNE: _ClassVar[Verdict]
    VERDICT_PAUSE: _ClassVar[Verdict]
VERDICT_UNSPECIFIED: Verdict
VERDICT_CONTINUE: Verdict
VERDICT_PRUNE: Verdict
VERDICT_PAUSE: Verdict

class Report(_message.Message):
    __slots__ = ("writer", "sequence", "time", "name", "step", "value")
    WRITER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    writer: str
    sequence: int
    time: float
    name: str
    step: int
    value: float
    def __init__(self, writer: _Optional[str] = ..., sequence: _Optional[int] = ..., time: _Optional[float] = ..., name: _Optional[str] = ..., step: _Optional[int] = ..., value: _Optional[float] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ("kind", "names")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    kind: str
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[str] = ..., names: _Optional[_Iterable[str]] = ...) -> None: ...

class SendReportsRequest(_message.Message):
    __slots__ = ("reports", "notes")
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    reports: _containers.RepeatedCompositeFieldContainer[Report]
    notes: _containers.RepeatedCompositeFieldContainer[Note]
    def __init__(self, reports: _Optional[_Iterable[_Union[Report, _Mapping]]] = ..., notes: _Optional[_Iterable[_Union[Note, _Mapping]]] = ...) -> None: ...

class SendReportsResponse(_message.Message):
    __slots__ = ("verdict", "max_step")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    MAX_STEP_FIELD_NUMBER: _ClassVar[int]
    verdict: Verdict
    max_step: int
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., max_step: _Optional[int] = ...) -> None: ...
