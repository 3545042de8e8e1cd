"""The interface that the gRPC clients and the embedded solver share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Self, TypedDict, Unpack

from apportion.instances import Instance
from apportion.messages import Allocation, Method, Request, Response


class Settings(TypedDict, total=False):
    """The fields of a `Request`, apart from its instances."""

    sample_budget: int | None
    time_limit: float | None
    target_gap_percent: float | None
    seed: int
    method: Method
    allocation: Allocation
    audit: bool
    validate_only: bool


class Solving(ABC):
    def solve(self, instances: Iterable[Instance], **settings: Unpack[Settings]) -> Response:
        """Solve a batch with `sample_budget` samples or `time_limit` seconds for all of it, or
        until each instance is predicted to be within `target_gap_percent`.

        A bad instance gets its own status. A request that cannot be run raises
        `InvalidRequestError`.
        """
        return self.run(Request(tuple(instances), **settings))

    @abstractmethod
    def run(self, request: Request) -> Response:
        """Solve a request that is already built."""

    @abstractmethod
    def stream(self, request: Request) -> Iterator[Response]:
        """The best answers so far, as they improve. The last response is that of `run`, and only
        it has a `stop_reason`. Closing the iterator stops the work."""

    @abstractmethod
    def close(self) -> None:
        """Release the connection or the threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
