"""The interface that the gRPC client and the embedded solver share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from apportion.instances import Instance
from apportion.messages import DEFAULT_METHOD, Allocation, Method, Request, Response


class Solving(ABC):
    def solve(
        self,
        instances: Iterable[Instance],
        *,
        sample_budget: int | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        method: Method = DEFAULT_METHOD,
        allocation: Allocation = Allocation.LEARNED,
        audit: bool = False,
    ) -> Response:
        """Solve a batch with `sample_budget` samples or `time_limit` seconds for all of it.

        A bad instance gets its own status. A request that cannot be run raises
        `InvalidRequestError`.
        """
        return self.run(
            Request(tuple(instances), sample_budget, time_limit, seed, method, allocation, audit)
        )

    @abstractmethod
    def run(self, request: Request) -> Response:
        """Solve a request that is already built."""

    @abstractmethod
    def close(self) -> None:
        """Release the connection or the threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
