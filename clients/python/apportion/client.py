"""The gRPC client."""

import grpc

from apportion import wire
from apportion.messages import InvalidRequestError, Request, Response
from apportion.solving import Solving
from apportion.v1.solver_pb2_grpc import SolverStub
from apportion.wire_response import decode_response


class ServerError(RuntimeError):
    """The server could not be reached, or did not answer the call."""

    def __init__(self, address: str, code: grpc.StatusCode, details: str | None) -> None:
        super().__init__(f"{address}: {code.name}: {details}")
        self.code = code


class Client(Solving):
    """Solves on the server at `address`, such as "localhost:50051"."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, options=wire.MESSAGE_LIMITS)
        self._stub = SolverStub(self._channel)

    def run(self, request: Request) -> Response:
        try:
            return decode_response(self._stub.Solve(wire.encode_request(request)))
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InvalidRequestError(error.details()) from None
            raise ServerError(self._address, error.code(), error.details()) from None

    def close(self) -> None:
        self._channel.close()
