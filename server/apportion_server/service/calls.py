"""The path of a call: authenticate, read, admit, solve, answer."""

import asyncio
import hmac
import logging
import math
import time
from collections.abc import AsyncIterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import grpc

from apportion.messages import InvalidRequestError, Request, Response, StopReason
from apportion.v1 import solver_pb2 as pb
from apportion.wire_response import encode_response
from apportion_server.engine.context import RequestContext
from apportion_server.engine.incumbents import Incumbents
from apportion_server.service.admission import Admission, OverloadedError, Place
from apportion_server.service.auditor import Auditor
from apportion_server.service.config import Config
from apportion_server.service.intake import Load, take_in
from apportion_server.service.metrics import Metrics
from apportion_server.solver import Solver

SERVICE = pb.DESCRIPTOR.services_by_name["Solver"].full_name
Code = grpc.StatusCode
Rpc = grpc.aio.ServicerContext[bytes, bytes]


@dataclass(frozen=True)
class CallParams:
    most_uploads: int = 16
    """Requests that are read at once."""
    stall_seconds: int = 60
    """For which a caller may send or read nothing."""
    relay_seconds: float = 1.0
    """A call needs this much to spare to wait behind another short one."""
    small_bytes: int = 2**14
    """A request up to this size is parsed on the event loop."""
    large_bytes: int = 2**22
    """Larger ones are parsed one at a time."""
    early_share: float = 0.02
    """Of the time until a deadline, which gRPC rounds up on the way."""
    early_seconds_per_instance: float = 3e-5
    early_seconds_per_stop: float = 5e-7
    """For sending the answer before a deadline."""


PARAMS = CallParams()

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
        self._pool = ThreadPoolExecutor(
            self._admission.capacity + PARAMS.most_uploads, "apportion-call"
        )
        # A thread that goes straight on to the next request keeps its core. Another that had to be
        # woken is often queued on the busy one.
        self._relay = ThreadPoolExecutor(solver.workers, "apportion-relay")
        self._uploads, self._parsing = asyncio.Semaphore(PARAMS.most_uploads), asyncio.Lock()
        self._places: dict[RequestContext, Place] = {}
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
        for context, place in self._places.items():
            context.stop(StopReason.SHUTDOWN)
            self._admission.start(place)
        while self._calls:
            await asyncio.sleep(0.01)

    async def _solve(self, messages: object, rpc: Rpc) -> bytes:
        async with self._call(rpc) as context:
            return await asyncio.shield(await self._start(rpc, context))

    async def _solve_stream(self, messages: object, rpc: Rpc) -> None:
        """The work never waits for a write, so a stalled reader holds only its last answer."""
        async with self._call(rpc) as context:
            context.incumbents = incumbents = Incumbents()
            answer = await self._start(rpc, context)
            while not (await asyncio.wait([answer], timeout=incumbents.wait))[0]:
                if message := await asyncio.to_thread(_look, incumbents):
                    await _write(rpc, message, answer)
            await _write(rpc, answer.result(), answer)

    @asynccontextmanager
    async def _call(self, rpc: Rpc) -> AsyncIterator[RequestContext]:
        context, code, details = RequestContext(), Code.CANCELLED, ""
        self._calls += 1
        try:
            self._authenticate(rpc)
            with self._metrics.in_flight.track_inprogress(), self._auditor.call():
                yield context
            code = Code.OK
            return
        except InvalidRequestError as error:
            code, details = Code.INVALID_ARGUMENT, str(error)
        except OverloadedError as error:
            code, details = Code.RESOURCE_EXHAUSTED, str(error)
        except RefusedError as error:
            code, details = error.code, str(error)
        except Exception:
            if rpc.cancelled():
                return
            _log.exception("a call failed")
            code, details = Code.INTERNAL, "the solver failed; its log has the cause"
        finally:
            context.abandon()  # Cancelling a handler does not stop the thread that it waits for.
            self._calls -= 1
            self._metrics.requests.labels(code.name).inc()
            seconds = time.monotonic() - context.arrived
            _log.debug("call", extra={"code": code.name, "seconds": seconds})
        await rpc.abort(code, details)

    def _authenticate(self, rpc: Rpc) -> None:
        if token := self._config.token:
            sent = dict(rpc.invocation_metadata() or ()).get("authorization", "")
            scheme, _, secret = str(sent).partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                secret.encode(), token.encode()
            ):
                raise RefusedError(
                    Code.UNAUTHENTICATED, "send the server's token as `authorization: Bearer TOKEN`"
                )

    async def _start(self, rpc: Rpc, context: RequestContext) -> asyncio.Future[bytes]:
        remaining, longest = (
            rpc.time_remaining(),
            self._config.max_seconds / (1 - PARAMS.early_share),
        )
        seconds = min(math.inf if remaining is None else remaining, longest + 1)
        request, load = await self._read(rpc)
        if (request.time_limit or 0) > self._config.max_seconds:
            limit = f"this server's longest call is {self._config.max_seconds:g} s"
            raise InvalidRequestError(f"time_limit is {request.time_limit:g} s; {limit}")
        if self._is_closing:
            raise RefusedError(Code.UNAVAILABLE, "the server is shutting down")
        early = (
            PARAMS.early_seconds_per_instance * len(request.instances)
            + PARAMS.early_seconds_per_stop * load.stops
        )
        context.deadline = context.arrived + (1 - PARAMS.early_share) * seconds - early
        self._places[context] = place = self._admission.enter(load)
        start_by = context.arrived + min(seconds, request.time_limit or math.inf) / 2
        try:
            await self._wait(place, start_by)
        except BaseException:
            self._admission.leave(self._places.pop(context))
            raise
        can_wait = load.is_short and start_by > time.monotonic() + PARAMS.relay_seconds
        context.is_narrow = can_wait and place.gate.running > self._solver.workers
        return self._run(request, context, self._relay if can_wait else self._pool)

    async def _read(self, rpc: Rpc) -> tuple[Request, Load]:
        try:
            async with self._uploads:
                async with asyncio.timeout(PARAMS.stall_seconds):
                    data = await rpc.read()
                if not isinstance(data, bytes):
                    raise InvalidRequestError("the call has no request")
                if len(data) <= PARAMS.small_bytes:
                    return take_in(data, self._solver.workers)
                async with self._parsing if len(data) > PARAMS.large_bytes else nullcontext():
                    loop = asyncio.get_running_loop()
                    return await loop.run_in_executor(
                        self._pool, take_in, data, self._solver.workers
                    )
        except TimeoutError:
            raise RefusedError(
                Code.DEADLINE_EXCEEDED, f"the request took over {PARAMS.stall_seconds} s to arrive"
            ) from None

    async def _wait(self, place: Place, start_by: float) -> None:
        """A call that has waited half its time starts out of turn, to have an answer in time."""
        if not place.may_start.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(place.may_start.wait(), start_by - time.monotonic())
            self._admission.start(place)

    def _run(
        self, request: Request, context: RequestContext, pool: Executor
    ) -> asyncio.Future[bytes]:
        """Its place is free once its thread is, which may be after the call has ended."""
        responses: list[Response] = []

        def work() -> bytes:
            responses.append(response := self._solver.run(request, context))
            self._metrics.observe(response)
            return encode_response(response).SerializeToString()

        def leave(answer: asyncio.Future[bytes]) -> None:
            self._admission.leave(self._places.pop(context))
            if not answer.cancelled() and not answer.exception():
                self._auditor.offer(request, *responses)

        answer = asyncio.get_running_loop().run_in_executor(pool, work)
        answer.add_done_callback(leave)
        return answer


def _look(incumbents: Incumbents) -> bytes | None:
    response = incumbents.look()
    return encode_response(response).SerializeToString() if response else None


async def _write(rpc: Rpc, message: bytes, answer: asyncio.Future[bytes]) -> None:
    """A reader may stall for as long as the work lasts, and a while longer."""
    writing: asyncio.Future[Any] = asyncio.ensure_future(rpc.write(message))
    try:
        await asyncio.wait([writing, answer], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait_for(writing, PARAMS.stall_seconds)
    except TimeoutError:
        raise RefusedError(
            Code.DEADLINE_EXCEEDED, f"nothing was read for {PARAMS.stall_seconds} s"
        ) from None
    finally:
        writing.cancel()
