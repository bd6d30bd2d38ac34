from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AbandonRequest(_message.Message):
    __slots__ = ("run_id", "slot")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    slot: int
    def __init__(self, run_id: _Optional[str] = ..., slot: _Optional[int] = ...) -> None: ...

class AbandonResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("identity", "parameters", "slots", "has_gradients", "instance", "enforces_timeout", "held", "answers_health_checks")
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    HAS_GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    ENFORCES_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_HEALTH_CHECKS_FIELD_NUMBER: _ClassVar[int]
    identity: str
    parameters: _containers.RepeatedScalarFieldContainer[str]
    slots: int
    has_gradients: bool
    instance: str
    enforces_timeout: bool
    held: _containers.RepeatedCompositeFieldContainer[EvaluateRequest]
    answers_health_checks: bool
    def __init__(self, identity: _Optional[str] = ..., parameters: _Optional[_Iterable[str]] = ..., slots: _Optional[int] = ..., has_gradients: bool = ..., instance: _Optional[str] = ..., enforces_timeout: bool = ..., held: _Optional[_Iterable[_Union[EvaluateRequest, _Mapping]]] = ..., answers_health_checks: bool = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("run_id", "numbers", "parameters", "points", "derived_count", "timeout_seconds", "slot", "fresh", "probe", "wants_gradients")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    DERIVED_COUNT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    FRESH_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    WANTS_GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    numbers: _containers.RepeatedScalarFieldContainer[int]
    parameters: _containers.RepeatedScalarFieldContainer[str]
    points: _containers.RepeatedScalarFieldContainer[float]
    derived_count: int
    timeout_seconds: float
    slot: int
    fresh: bool
    probe: bool
    wants_gradients: bool
    def __init__(self, run_id: _Optional[str] = ..., numbers: _Optional[_Iterable[int]] = ..., parameters: _Optional[_Iterable[str]] = ..., points: _Optional[_Iterable[float]] = ..., derived_count: _Optional[int] = ..., timeout_seconds: _Optional[float] = ..., slot: _Optional[int] = ..., fresh: bool = ..., probe: bool = ..., wants_gradients: bool = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ("log_likes", "derived", "errors", "fault", "seconds", "identity", "instance", "gradients", "repeated_calls")
    LOG_LIKES_FIELD_NUMBER: _ClassVar[int]
    DERIVED_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    REPEATED_CALLS_FIELD_NUMBER: _ClassVar[int]
    log_likes: _containers.RepeatedScalarFieldContainer[float]
    derived: _containers.RepeatedScalarFieldContainer[float]
    errors: _containers.RepeatedCompositeFieldContainer[PointError]
    fault: Fault
    seconds: float
    identity: str
    instance: str
    gradients: _containers.RepeatedScalarFieldContainer[float]
    repeated_calls: int
    def __init__(self, log_likes: _Optional[_Iterable[float]] = ..., derived: _Optional[_Iterable[float]] = ..., errors: _Optional[_Iterable[_Union[PointError, _Mapping]]] = ..., fault: _Optional[_Union[Fault, _Mapping]] = ..., seconds: _Optional[float] = ..., identity: _Optional[str] = ..., instance: _Optional[str] = ..., gradients: _Optional[_Iterable[float]] = ..., repeated_calls: _Optional[int] = ...) -> None: ...

class PointError(_message.Message):
    __slots__ = ("index", "message")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    index: int
    message: str
    def __init__(self, index: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class Fault(_message.Message):
    __slots__ = ("kind", "message", "taints")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Fault.Kind]
        KIND_CRASHED: _ClassVar[Fault.Kind]
        KIND_INTERRUPTED: _ClassVar[Fault.Kind]
        KIND_REFUSED: _ClassVar[Fault.Kind]
        KIND_MISCOUNTED: _ClassVar[Fault.Kind]
        KIND_LEAVING: _ClassVar[Fault.Kind]
    KIND_UNSPECIFIED: Fault.Kind
    KIND_CRASHED: Fault.Kind
    KIND_INTERRUPTED: Fault.Kind
    KIND_REFUSED: Fault.Kind
    KIND_MISCOUNTED: Fault.Kind
    KIND_LEAVING: Fault.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    TAINTS_FIELD_NUMBER: _ClassVar[int]
    kind: Fault.Kind
    message: str
    taints: bool
    def __init__(self, kind: _Optional[_Union[Fault.Kind, str]] = ..., message: _Optional[str] = ..., taints: bool = ...) -> None: ...
