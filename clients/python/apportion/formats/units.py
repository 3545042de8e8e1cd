"""The units that a heading or a cell may name, and the factors between them."""

import re
from typing import NamedTuple


class Unit(NamedTuple):
    quantity: str
    """Such as "mass". A unit that is not known here, such as pallets, is a quantity of its own."""
    size: float
    """In kilograms, litres, metres, minutes or km/h."""


_SIZES: dict[str, dict[str, float]] = {
    "mass": {
        "g gram grams": 1e-3,
        "kg kgs kilo kilos kilogram kilograms": 1,
        "t tonne tonnes": 1e3,
        "lb lbs": 0.45359237,
    },
    "volume": {"l litre litres liter liters": 1, "hl": 100, "m3 m\u00b3 cbm": 1e3},
    "length": {
        "m metre metres meter meters": 1,
        "km kilometre kilometres kilometer kilometers": 1e3,
        "mi mile miles": 1609.344,
        "ft feet": 0.3048,
    },
    "time": {
        "s sec secs second seconds": 1 / 60,
        "min mins minute minutes": 1,
        "h hr hrs hour hours": 60,
    },
    "speed": {"km/h kmh kph": 1, "mph": 1.609344, "m/s": 3.6},
    "degrees": {"\u00b0 deg degrees wgs84": 1},
    "clock": {"hh:mm h:mm hh:mm:ss h:mm:ss": 1},
}
_KNOWN = {
    word: Unit(quantity, size)
    for quantity, sizes in _SIZES.items()
    for words, size in sizes.items()
    for word in words.split()
}
METRE, MINUTE, KM_PER_HOUR = _KNOWN["m"], _KNOWN["min"], _KNOWN["km/h"]
_AMOUNT = re.compile(r"([-+]?[\d.,]+)\s*(\D\S*?)\.?")


def known_unit(word: str) -> Unit | None:
    return _KNOWN.get(word.casefold())


def unit_named(text: str) -> Unit:
    word = text.casefold().removeprefix("in ").replace(" ", "").rstrip(".")
    return _KNOWN.get(word) or Unit(word, 1)


def split_amount(cell: str) -> tuple[str, Unit] | None:
    """The number and the unit of a cell such as "10 min"."""
    match = _AMOUNT.fullmatch(cell)
    return (match[1], unit) if match and (unit := known_unit(match[2])) else None
