from nestling.v1 import likelihood_pb2 as _likelihood_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JoinRequest(_message.Message):
    __slots__ = ("hello", "answer")
    HELLO_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    hello: WorkerHello
    answer: WorkerAnswer
    def __init__(self, hello: _Optional[_Union[WorkerHello, _Mapping]] = ..., answer: _Optional[_Union[WorkerAnswer, _Mapping]] = ...) -> None: ...

class WorkerHello(_message.Message):
    __slots__ = ("pool", "description", "held", "name")
    POOL_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    pool: str
    description: _likelihood_pb2.DescribeResponse
    held: _containers.RepeatedCompositeFieldContainer[_likelihood_pb2.EvaluateRequest]
    name: str
    def __init__(self, pool: _Optional[str] = ..., description: _Optional[_Union[_likelihood_pb2.DescribeResponse, _Mapping]] = ..., held: _Optional[_Iterable[_Union[_likelihood_pb2.EvaluateRequest, _Mapping]]] = ..., name: _Optional[str] = ...) -> None: ...

class WorkerAnswer(_message.Message):
    __slots__ = ("task_id", "response")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    response: _likelihood_pb2.EvaluateResponse
    def __init__(self, task_id: _Optional[int] = ..., response: _Optional[_Union[_likelihood_pb2.EvaluateResponse, _Mapping]] = ...) -> None: ...

class JoinResponse(_message.Message):
    __slots__ = ("task_id", "task", "acknowledged", "notice", "abandon")
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    ABANDON_FIELD_NUMBER: _ClassVar[int]
    task_id: int
    task: _likelihood_pb2.EvaluateRequest
    acknowledged: _containers.RepeatedScalarFieldContainer[int]
    notice: str
    abandon: _likelihood_pb2.AbandonRequest
    def __init__(self, task_id: _Optional[int] = ..., task: _Optional[_Union[_likelihood_pb2.EvaluateRequest, _Mapping]] = ..., acknowledged: _Optional[_Iterable[int]] = ..., notice: _Optional[str] = ..., abandon: _Optional[_Union[_likelihood_pb2.AbandonRequest, _Mapping]] = ...) -> None: ...
