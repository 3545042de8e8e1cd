"""Decides whether a request starts, waits or is refused. It lives on the event loop.

Short and long requests have gates of their own, so that long ones cannot shut short ones out. A
request whose clock is running never waits, so timed ones have gates with no queue.
"""

import asyncio
from dataclasses import dataclass, field

from apportion.messages import InvalidRequestError
from apportion_server.service.intake import Load


@dataclass(frozen=True)
class AdmissionParams:
    running_per_worker: int = 2
    """Requests by samples, at each gate."""
    timed_per_worker: int = 8
    """Requests by a time limit, which cannot wait."""
    short_backlog: float = 1.0
    long_backlog: float = 120.0
    """Seconds of waiting work, for each worker."""
    long_memory_share: float = 0.9
    """The rest of the memory is kept for short requests."""


PARAMS = AdmissionParams()


class OverloadedError(Exception):
    """The same request may be accepted later."""


@dataclass(eq=False)
class Place:
    load: Load
    gate: Gate
    may_start: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Gate:
    most_running: int
    most_waiting: int = 0
    most_backlog: float = 0.0
    running: int = 0
    waiting: dict[Place, None] = field(default_factory=dict)
    backlog: float = 0.0

    @property
    def is_full(self) -> bool:
        has_room = len(self.waiting) < self.most_waiting and self.backlog < self.most_backlog
        return self.running >= self.most_running and not has_room


class Admission:
    def __init__(self, workers: int, max_queue: int, memory: int) -> None:
        running, timed = PARAMS.running_per_worker * workers, PARAMS.timed_per_worker * workers
        self._gates = {
            ("short", False): Gate(running, max_queue, PARAMS.short_backlog * workers),
            ("long", False): Gate(running, max_queue, PARAMS.long_backlog * workers),
            ("short", True): Gate(timed),
            ("long", True): Gate(timed),
        }
        self._most_memory, self.memory = memory, 0.0

    @property
    def capacity(self) -> int:
        return sum(gate.most_running + gate.most_waiting for gate in self._gates.values())

    @property
    def waiting(self) -> int:
        return sum(len(gate.waiting) for gate in self._gates.values())

    def enter(self, load: Load) -> Place:
        """Memory is set aside at once, since a place may be started out of turn."""
        length = "short" if load.is_short else "long"
        gate = self._gates[length, load.is_timed]
        most = self._most_memory * (1 if length == "short" else PARAMS.long_memory_share)
        if load.memory > most:
            sizes = (
                f"about {load.memory / 2**20:.0f} MiB, and this server allows {most / 2**20:.0f}"
            )
            raise InvalidRequestError(
                f"the request would take {sizes}; split it, or raise --memory-mib"
            )
        if gate.is_full or self.memory + load.memory > most:
            scarce = f"room for {length} requests" if gate.is_full else "memory"
            raise OverloadedError(f"the server is out of {scarce}; try again later")
        place = Place(load, gate)
        gate.waiting[place] = None
        gate.backlog += load.seconds
        self.memory += load.memory
        self._fill(gate)
        return place

    def start(self, place: Place) -> None:
        """Now, if it has not started, whatever else is running."""
        if not place.may_start.is_set():
            gate = place.gate
            del gate.waiting[place]
            gate.backlog = gate.backlog - place.load.seconds if gate.waiting else 0.0
            gate.running += 1
            place.may_start.set()

    def leave(self, place: Place) -> None:
        self.start(place)
        place.gate.running -= 1
        self.memory -= place.load.memory
        self._fill(place.gate)

    def _fill(self, gate: Gate) -> None:
        while gate.waiting and gate.running < gate.most_running:
            self.start(next(iter(gate.waiting)))
