"""Packed batches: a JSON header and raw doubles. The Go package worker/packed describes them."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_PREFIX = struct.Struct("<II")


@dataclass
class Request:
    slot: int
    parameters: list[str]
    derived: int  # How many values each point returns after ln L.
    points: Array
    gradients: bool = False  # The run can use them.


@dataclass
class Answer:
    header: dict[str, Any]
    values: Array = field(default_factory=lambda: np.empty(0))
    exception: bytes | None = None  # The batch's first, for the caller to raise again.
    origin: str = ""  # Which process of an executor made the calls.

    def frame(self) -> bytes:
        header = json.dumps(self.header).encode()
        return _PREFIX.pack(len(header), self.values.size) + header + self.values.astype("<f8", copy=False).tobytes()


def read_requests(stream: IO[bytes]) -> Iterator[Request]:
    """Yields requests until a buffered stream ends."""
    try:
        while len(prefix := stream.read(_PREFIX.size)) == _PREFIX.size:
            length, count = _PREFIX.unpack(prefix)
            body = stream.read(length + 8 * count)
            if len(body) < length + 8 * count:
                return
            header = json.loads(body[:length])
            points = np.frombuffer(body, "<f8", offset=length).reshape(-1, len(header["parameters"]))
            yield Request(header["slot"], header["parameters"], header["derived"], points, header.get("gradients", False))
    except ConnectionError:
        return  # The server ended with an answer unread.
