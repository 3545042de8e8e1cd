"""How running work and whoever runs it hear from each other, between slices."""

from typing import Any

from apportion_models.structure import Structure


class Control(Structure):
    """This one never interferes."""

    is_stopped = False
    """Work ends after its current slice, with the best that it has."""

    def pause(self) -> None:
        """Wait here if it is the turn of other work."""

    def is_due(self, instance: int) -> bool:
        """Whether someone wants to see that instance's best solution so far."""
        return False

    def show(self, instance: int, solution: Any) -> None:
        """The solution must not change afterwards."""


UNATTENDED = Control()
