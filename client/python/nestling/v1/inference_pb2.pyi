from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Run(_message.Message):
    __slots__ = ("id", "state", "pool", "create_time", "progress", "result", "error", "notices", "owner", "size_bytes", "name")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[Run.State]
        STATE_RUNNING: _ClassVar[Run.State]
        STATE_FINISHED: _ClassVar[Run.State]
        STATE_CANCELLED: _ClassVar[Run.State]
        STATE_FAILED: _ClassVar[Run.State]
        STATE_REFUSED: _ClassVar[Run.State]
        STATE_HELD: _ClassVar[Run.State]
    STATE_UNSPECIFIED: Run.State
    STATE_RUNNING: Run.State
    STATE_FINISHED: Run.State
    STATE_CANCELLED: Run.State
    STATE_FAILED: Run.State
    STATE_REFUSED: Run.State
    STATE_HELD: Run.State
    ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    id: str
    state: Run.State
    pool: str
    create_time: _timestamp_pb2.Timestamp
    progress: Progress
    result: Result
    error: str
    notices: _containers.RepeatedScalarFieldContainer[str]
    owner: str
    size_bytes: int
    name: str
    def __init__(self, id: _Optional[str] = ..., state: _Optional[_Union[Run.State, str]] = ..., pool: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., result: _Optional[_Union[Result, _Mapping]] = ..., error: _Optional[str] = ..., notices: _Optional[_Iterable[str]] = ..., owner: _Optional[str] = ..., size_bytes: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("stage", "log_evidence", "log_evidence_error", "ess", "calls", "failed_calls", "slots", "busy_slots", "seconds_left", "waiting", "calls_left", "stages")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    LOG_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    LOG_EVIDENCE_ERROR_FIELD_NUMBER: _ClassVar[int]
    ESS_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    FAILED_CALLS_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    BUSY_SLOTS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_LEFT_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    CALLS_LEFT_FIELD_NUMBER: _ClassVar[int]
    STAGES_FIELD_NUMBER: _ClassVar[int]
    stage: str
    log_evidence: float
    log_evidence_error: float
    ess: float
    calls: int
    failed_calls: int
    slots: int
    busy_slots: int
    seconds_left: float
    waiting: str
    calls_left: int
    stages: _containers.RepeatedCompositeFieldContainer[Stage]
    def __init__(self, stage: _Optional[str] = ..., log_evidence: _Optional[float] = ..., log_evidence_error: _Optional[float] = ..., ess: _Optional[float] = ..., calls: _Optional[int] = ..., failed_calls: _Optional[int] = ..., slots: _Optional[int] = ..., busy_slots: _Optional[int] = ..., seconds_left: _Optional[float] = ..., waiting: _Optional[str] = ..., calls_left: _Optional[int] = ..., stages: _Optional[_Iterable[_Union[Stage, _Mapping]]] = ...) -> None: ...

class Stage(_message.Message):
    __slots__ = ("name", "calls", "left")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    name: str
    calls: int
    left: str
    def __init__(self, name: _Optional[str] = ..., calls: _Optional[int] = ..., left: _Optional[str] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("status", "log_evidence", "log_evidence_error", "json")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LOG_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    LOG_EVIDENCE_ERROR_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    status: str
    log_evidence: float
    log_evidence_error: float
    json: str
    def __init__(self, status: _Optional[str] = ..., log_evidence: _Optional[float] = ..., log_evidence_error: _Optional[float] = ..., json: _Optional[str] = ...) -> None: ...

class CreateRunRequest(_message.Message):
    __slots__ = ("id", "run_file", "parallel", "fingerprint", "file_name")
    ID_FIELD_NUMBER: _ClassVar[int]
    RUN_FILE_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    id: str
    run_file: str
    parallel: int
    fingerprint: str
    file_name: str
    def __init__(self, id: _Optional[str] = ..., run_file: _Optional[str] = ..., parallel: _Optional[int] = ..., fingerprint: _Optional[str] = ..., file_name: _Optional[str] = ...) -> None: ...

class GetRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class CancelRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ResumeRunRequest(_message.Message):
    __slots__ = ("id", "run_file", "parallel", "retry_failed", "fingerprint")
    ID_FIELD_NUMBER: _ClassVar[int]
    RUN_FILE_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    RETRY_FAILED_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    id: str
    run_file: str
    parallel: int
    retry_failed: bool
    fingerprint: str
    def __init__(self, id: _Optional[str] = ..., run_file: _Optional[str] = ..., parallel: _Optional[int] = ..., retry_failed: bool = ..., fingerprint: _Optional[str] = ...) -> None: ...

class DeleteRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class DeleteRunResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StreamSamplesRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class Samples(_message.Message):
    __slots__ = ("names", "values", "log_weights", "log_likes", "modes", "emulated")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LOG_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    LOG_LIKES_FIELD_NUMBER: _ClassVar[int]
    MODES_FIELD_NUMBER: _ClassVar[int]
    EMULATED_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    values: _containers.RepeatedScalarFieldContainer[float]
    log_weights: _containers.RepeatedScalarFieldContainer[float]
    log_likes: _containers.RepeatedScalarFieldContainer[float]
    modes: _containers.RepeatedScalarFieldContainer[int]
    emulated: bool
    def __init__(self, names: _Optional[_Iterable[str]] = ..., values: _Optional[_Iterable[float]] = ..., log_weights: _Optional[_Iterable[float]] = ..., log_likes: _Optional[_Iterable[float]] = ..., modes: _Optional[_Iterable[int]] = ..., emulated: bool = ...) -> None: ...

class StreamFilesRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ExportRunRequest(_message.Message):
    __slots__ = ("id", "format", "parameters")
    ID_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    id: str
    format: str
    parameters: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., format: _Optional[str] = ..., parameters: _Optional[_Iterable[str]] = ...) -> None: ...

class FileChunk(_message.Message):
    __slots__ = ("path", "data")
    PATH_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    path: str
    data: bytes
    def __init__(self, path: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ("id", "parameters", "points")
    ID_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    id: str
    parameters: _containers.RepeatedScalarFieldContainer[str]
    points: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., parameters: _Optional[_Iterable[str]] = ..., points: _Optional[_Iterable[float]] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("parameters", "derived_names", "log_likes", "sds", "gradients", "derived", "checked")
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    DERIVED_NAMES_FIELD_NUMBER: _ClassVar[int]
    LOG_LIKES_FIELD_NUMBER: _ClassVar[int]
    SDS_FIELD_NUMBER: _ClassVar[int]
    GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    DERIVED_FIELD_NUMBER: _ClassVar[int]
    CHECKED_FIELD_NUMBER: _ClassVar[int]
    parameters: _containers.RepeatedScalarFieldContainer[str]
    derived_names: _containers.RepeatedScalarFieldContainer[str]
    log_likes: _containers.RepeatedScalarFieldContainer[float]
    sds: _containers.RepeatedScalarFieldContainer[float]
    gradients: _containers.RepeatedScalarFieldContainer[float]
    derived: _containers.RepeatedScalarFieldContainer[float]
    checked: bool
    def __init__(self, parameters: _Optional[_Iterable[str]] = ..., derived_names: _Optional[_Iterable[str]] = ..., log_likes: _Optional[_Iterable[float]] = ..., sds: _Optional[_Iterable[float]] = ..., gradients: _Optional[_Iterable[float]] = ..., derived: _Optional[_Iterable[float]] = ..., checked: bool = ...) -> None: ...
