import numpy as np

from apportion import Request, Tsp, VehicleRouting
from benchmarks.processes import eventually

ENDLESS = 2**31 - 1


def tours(count, stops):
    return [*map(Tsp, np.random.default_rng(stops).random((count, stops, 2)))]


def fleet(stops):
    return VehicleRouting(tours(1, stops)[0].places, [0] + [1] * (stops - 1), 20)


def endless(batch=None):
    return Request(batch or tours(2, 300), ENDLESS)


def until_gauge(server, name, value):
    eventually(lambda: round(server.scrape()[f"apportion_{name}",]) == value, 60)
