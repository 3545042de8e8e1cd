"""Checks a knapsack's numbers."""

from apportion.instances import Knapsack
from apportion_models.validation import LARGEST, MAX_SIZE, invalid, require_number, require_range


def validate_knapsack(instance: Knapsack) -> None:
    if len(instance.weights) > MAX_SIZE:
        raise invalid(f"weights has {len(instance.weights)} items; the most is {MAX_SIZE}")
    if len(instance.values) != len(instance.weights):
        counts = (
            f"values has {len(instance.values)} entries and weights has {len(instance.weights)}"
        )
        raise invalid(f"{counts}; each item needs one")
    require_range("weights", instance.weights, 0, LARGEST)
    require_range("values", instance.values, 0, LARGEST)
    require_number("capacity", instance.capacity)
