"""The gRPC face of the solver."""

import asyncio
import logging
import threading
import time

import grpc

from apportion import wire
from apportion.messages import InvalidRequestError, Request, Response
from apportion.v1 import solver_pb2 as pb
from apportion.v1.solver_pb2_grpc import SolverServicer
from apportion.wire_response import encode_response
from apportion_server.auditor import Auditor
from apportion_server.metrics import Metrics
from apportion_server.solver import Solver

_log = logging.getLogger(__name__)


class Service(SolverServicer):
    def __init__(self, solver: Solver, metrics: Metrics, auditor: Auditor) -> None:
        self._solver, self._metrics, self._auditor = solver, metrics, auditor

    async def Solve(  # noqa: N802 (the proto's name)
        self,
        request: pb.SolveRequest,
        context: grpc.aio.ServicerContext[pb.SolveRequest, pb.SolveResponse],
    ) -> pb.SolveResponse:
        arrived, cancelled, code = time.monotonic(), threading.Event(), grpc.StatusCode.CANCELLED
        try:
            with self._metrics.in_flight.track_inprogress(), self._auditor.call():
                asked, answer, response = await asyncio.to_thread(
                    self._answer, request, arrived, cancelled
                )
                self._auditor.offer(asked, answer)
            code = grpc.StatusCode.OK
            return response
        except InvalidRequestError as error:
            code, details = grpc.StatusCode.INVALID_ARGUMENT, str(error)
        except Exception:
            _log.exception("a request failed")
            code, details = grpc.StatusCode.INTERNAL, "the solver failed; its log has the cause"
        finally:
            cancelled.set()  # Cancelling this handler does not stop the thread that it waits for.
            self._metrics.requests.labels(code.name).inc()
        await context.abort(code, details)

    def _answer(
        self, message: pb.SolveRequest, arrived: float, cancelled: threading.Event
    ) -> tuple[Request, Response, pb.SolveResponse]:
        request = wire.decode_request(message)
        response = self._solver.run(request, arrived, cancelled)
        if not cancelled.is_set():
            self._metrics.observe(response)
        return request, response, encode_response(response)
