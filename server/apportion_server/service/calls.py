"""The path of a call: authenticate, read, admit, solve, answer."""

import asyncio
import hmac
import logging
import math
import time
from collections.abc import AsyncIterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any

import grpc

from apportion.messages import InvalidRequestError, Request, Response, StopReason
from apportion.v1 import solver_pb2 as pb
from apportion.wire_response import encode_response
from apportion_server.board import Board
from apportion_server.service.admission import Admission, OverloadedError, Place
from apportion_server.service.auditor import Auditor
from apportion_server.service.config import Config
from apportion_server.service.intake import Load, take_in
from apportion_server.service.metrics import Metrics
from apportion_server.solver import Solver
from apportion_server.ticket import Ticket

SERVICE = pb.DESCRIPTOR.services_by_name["Solver"].full_name
Code = grpc.StatusCode
Context = grpc.aio.ServicerContext[bytes, bytes]
_MOST_UPLOADS, _STALL_SECONDS = 16, 60
_RELAY_SECONDS = 1.0  # A call needs this much to spare to wait behind another short one.
_SMALL_BYTES, _LARGE_BYTES = 2**14, 2**22
# Of the time until a deadline, which gRPC rounds up on the way, and for sending the answer.
_EARLY_SHARE, _EARLY_PER_INSTANCE, _EARLY_PER_STOP = 0.02, 3e-5, 5e-7

_log = logging.getLogger(__name__)


class RefusedError(Exception):
    def __init__(self, code: Code, details: str) -> None:
        super().__init__(details)
        self.code = code


class Service:
    def __init__(self, solver: Solver, config: Config, metrics: Metrics, auditor: Auditor) -> None:
        self._solver, self._config, self._metrics, self._auditor = solver, config, metrics, auditor
        self._admission = Admission(solver.workers, config.max_queue, config.memory_bytes)
        metrics.watch(self._admission)
        self._pool = ThreadPoolExecutor(self._admission.capacity + _MOST_UPLOADS, "apportion-call")
        # A thread that goes straight on to the next request keeps its core. Another that had to be
        # woken is often queued on the busy one.
        self._relay = ThreadPoolExecutor(solver.workers, "apportion-relay")
        self._uploads, self._parsing = asyncio.Semaphore(_MOST_UPLOADS), asyncio.Lock()
        self._places: dict[Ticket, Place] = {}
        self._calls, self._is_closing = 0, False

    def handler(self) -> grpc.GenericRpcHandler:
        """On the wire, one message is a stream of one. Read as a stream, it stays with the caller
        until the call is authenticated and there is room for it."""
        methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            "Solve": grpc.stream_unary_rpc_method_handler(self._solve),
            "SolveStream": grpc.stream_stream_rpc_method_handler(self._solve_stream),
        }
        return grpc.method_handlers_generic_handler(SERVICE, methods)

    async def close(self) -> None:
        """Refuse new calls, and answer those in flight with their best so far."""
        self._is_closing = True
        for ticket, place in self._places.items():
            ticket.stop(StopReason.SHUTDOWN)
            self._admission.start(place)
        while self._calls:
            await asyncio.sleep(0.01)

    async def _solve(self, messages: object, context: Context) -> bytes:
        async with self._call(context) as ticket:
            return await asyncio.shield(await self._start(context, ticket))

    async def _solve_stream(self, messages: object, context: Context) -> None:
        """The work never waits for a write, so a stalled reader holds only its last answer."""
        async with self._call(context) as ticket:
            ticket.board = board = Board()
            answer = await self._start(context, ticket)
            while not (await asyncio.wait([answer], timeout=board.wait))[0]:
                if message := await asyncio.to_thread(_look, board):
                    await _write(context, message, answer)
            await _write(context, answer.result(), answer)

    @asynccontextmanager
    async def _call(self, context: Context) -> AsyncIterator[Ticket]:
        ticket, code, details = Ticket(), Code.CANCELLED, ""
        self._calls += 1
        try:
            self._authenticate(context)
            with self._metrics.in_flight.track_inprogress(), self._auditor.call():
                yield ticket
            code = Code.OK
            return
        except InvalidRequestError as error:
            code, details = Code.INVALID_ARGUMENT, str(error)
        except OverloadedError as error:
            code, details = Code.RESOURCE_EXHAUSTED, str(error)
        except RefusedError as error:
            code, details = error.code, str(error)
        except Exception:
            if context.cancelled():
                return
            _log.exception("a call failed")
            code, details = Code.INTERNAL, "the solver failed; its log has the cause"
        finally:
            ticket.abandon()  # Cancelling a handler does not stop the thread that it waits for.
            self._calls -= 1
            self._metrics.requests.labels(code.name).inc()
            seconds = time.monotonic() - ticket.arrived
            _log.debug("call", extra={"code": code.name, "seconds": seconds})
        await context.abort(code, details)

    def _authenticate(self, context: Context) -> None:
        if token := self._config.token:
            sent = dict(context.invocation_metadata() or ()).get("authorization", "")
            scheme, _, secret = str(sent).partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                secret.encode(), token.encode()
            ):
                raise RefusedError(
                    Code.UNAUTHENTICATED, "send the server's token as `authorization: Bearer TOKEN`"
                )

    async def _start(self, context: Context, ticket: Ticket) -> asyncio.Future[bytes]:
        remaining, longest = context.time_remaining(), self._config.max_seconds / (1 - _EARLY_SHARE)
        seconds = min(math.inf if remaining is None else remaining, longest + 1)
        request, load = await self._read(context)
        if (request.time_limit or 0) > self._config.max_seconds:
            limit = f"this server's longest call is {self._config.max_seconds:g} s"
            raise InvalidRequestError(f"time_limit is {request.time_limit:g} s; {limit}")
        if self._is_closing:
            raise RefusedError(Code.UNAVAILABLE, "the server is shutting down")
        early = _EARLY_PER_INSTANCE * len(request.instances) + _EARLY_PER_STOP * load.stops
        ticket.deadline = ticket.arrived + (1 - _EARLY_SHARE) * seconds - early
        self._places[ticket] = place = self._admission.enter(load)
        start_by = ticket.arrived + min(seconds, request.time_limit or math.inf) / 2
        try:
            await self._wait(place, start_by)
        except BaseException:
            self._admission.leave(self._places.pop(ticket))
            raise
        can_wait = load.is_short and start_by > time.monotonic() + _RELAY_SECONDS
        ticket.is_narrow = can_wait and place.gate.running > self._solver.workers
        return self._run(request, ticket, self._relay if can_wait else self._pool)

    async def _read(self, context: Context) -> tuple[Request, Load]:
        try:
            async with self._uploads:
                async with asyncio.timeout(_STALL_SECONDS):
                    data = await context.read()
                if not isinstance(data, bytes):
                    raise InvalidRequestError("the call has no request")
                if len(data) <= _SMALL_BYTES:
                    return take_in(data, self._solver.workers)
                async with self._parsing if len(data) > _LARGE_BYTES else nullcontext():
                    loop = asyncio.get_running_loop()
                    return await loop.run_in_executor(
                        self._pool, take_in, data, self._solver.workers
                    )
        except TimeoutError:
            raise RefusedError(
                Code.DEADLINE_EXCEEDED, f"the request took over {_STALL_SECONDS} s to arrive"
            ) from None

    async def _wait(self, place: Place, start_by: float) -> None:
        """A call that has waited half its time starts out of turn, to have an answer in time."""
        if not place.may_start.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(place.may_start.wait(), start_by - time.monotonic())
            self._admission.start(place)

    def _run(self, request: Request, ticket: Ticket, pool: Executor) -> asyncio.Future[bytes]:
        """Its place is free once its thread is, which may be after the call has ended."""
        responses: list[Response] = []

        def work() -> bytes:
            responses.append(response := self._solver.run(request, ticket))
            self._metrics.observe(response)
            return encode_response(response).SerializeToString()

        def leave(answer: asyncio.Future[bytes]) -> None:
            self._admission.leave(self._places.pop(ticket))
            if not answer.cancelled() and not answer.exception():
                self._auditor.offer(request, *responses)

        answer = asyncio.get_running_loop().run_in_executor(pool, work)
        answer.add_done_callback(leave)
        return answer


def _look(board: Board) -> bytes | None:
    response = board.look()
    return encode_response(response).SerializeToString() if response else None


async def _write(context: Context, message: bytes, answer: asyncio.Future[bytes]) -> None:
    """A reader may stall for as long as the work lasts, and a while longer."""
    writing: asyncio.Future[Any] = asyncio.ensure_future(context.write(message))
    try:
        await asyncio.wait([writing, answer], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait_for(writing, _STALL_SECONDS)
    except TimeoutError:
        raise RefusedError(
            Code.DEADLINE_EXCEEDED, f"nothing was read for {_STALL_SECONDS} s"
        ) from None
    finally:
        writing.cancel()
