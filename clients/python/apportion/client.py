"""The gRPC clients. `ConnectionOptions` lists their keywords."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Self, Unpack

import grpc

from apportion.connection import SOLVE, SOLVE_STREAM, Connection, ConnectionOptions
from apportion.instances import Instance
from apportion.messages import Request, Response
from apportion.solving import Settings, Solving
from apportion.v1.solver_pb2 import SolveResponse
from apportion.wire_response import decode_response


class _Calls:
    _channels: Any

    def __init__(self, address: str, **options: Unpack[ConnectionOptions]) -> None:
        self._connection = Connection(address, **options)
        self._channel = self._connection.open(self._channels)
        self._solve = self._channel.unary_unary(SOLVE, None, SolveResponse.FromString)
        self._stream = self._channel.unary_stream(SOLVE_STREAM, None, SolveResponse.FromString)


class Client(_Calls, Solving):
    """Solves on the server at `address`, such as "localhost:50051"."""

    _channels = grpc

    def run(self, request: Request) -> Response:
        with self._connection.errors():
            return decode_response(self._connection.call(self._solve, request))

    def stream(self, request: Request) -> Iterator[Response]:
        call = self._connection.call(self._stream, request)
        try:
            with self._connection.errors():
                yield from map(decode_response, call)
        finally:
            call.cancel()

    def close(self) -> None:
        self._channel.close()


class AsyncClient(_Calls):
    """`Client` for asyncio. Make it inside the event loop."""

    _channels = grpc.aio

    async def solve(self, instances: Iterable[Instance], **settings: Unpack[Settings]) -> Response:
        return await self.run(Request(tuple(instances), **settings))

    async def run(self, request: Request) -> Response:
        with self._connection.errors():
            return decode_response(await self._connection.call(self._solve, request))

    async def stream(self, request: Request) -> AsyncIterator[Response]:
        call = self._connection.call(self._stream, request)
        try:
            with self._connection.errors():
                async for message in call:
                    yield decode_response(message)
        finally:
            call.cancel()

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
