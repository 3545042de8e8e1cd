"""The operations' graph, as the encoder sees it."""

import numpy as np

from apportion_models.job_shop.shop import Shop
from apportion_models.ranking.encoder import Graph


def describe_shop(shop: Shop) -> Graph:
    """An operation's neighbours are the one before it and the three after it in its job, and the
    two beside it on its machine if all are put in order of the work that their jobs have left."""
    n = len(shop.ticks) - 1
    own, machines, following = np.arange(n), shop.machines[:n], shop.job_next
    ticks, left, mean = shop.ticks[:n], shop.work_left[:n], shop.ticks.sum() / n
    jobs = (shop.job_previous[:n] == n).cumsum() - 1
    work, lengths = np.bincount(jobs, ticks), np.bincount(jobs)
    lasts, shares = lengths.cumsum()[jobs] - 1, shop.loads[machines] / shop.loads.max()
    done = 1 - left / work[jobs]
    usually_done = np.bincount(machines, done) / np.bincount(machines)

    def ahead(values: np.ndarray) -> np.ndarray:
        """The sum over the rest of each one's job."""
        sums = values.cumsum()
        return np.asarray(sums[lasts] - sums)

    critical = shares**8  # Near one only on the busiest machines.
    steps_left = lasts - own
    features = [
        np.log1p(ticks / mean) * 3 - 2,
        np.log1p(shop.ticks[following[:n]] / mean) * 3 - 2,
        3 * done - 1.5,
        3 * left / shop.bound - 1,
        2 * np.log(work / work.mean())[jobs].clip(-2, 2),
        6 * shares - 5,
        3 * critical - 1,
        6 * usually_done[machines] - 3,
        2 / (1 + steps_left),
        4 * ahead(critical * ticks) / work[jobs],
        4 * ahead(critical) / np.maximum(steps_left, 1),
        4 * ahead(critical * (lasts - own)) / np.maximum(steps_left, 1) ** 2,
        np.log(len(work) / (len(shop.loads) - 1)).clip(-2, 2),
        3 * work.max() / shop.bound - 2,
        3 * shop.loads[:-1].mean() / shop.bound - 2,
        np.log(min(n, 3000) / 400) / 2,
    ]
    order, beside = np.lexsort((-left, machines)), np.full((2, n), n)
    is_shared = machines[order[1:]] == machines[order[:-1]]
    earlier, later = order[:-1][is_shared], order[1:][is_shared]
    beside[0, later], beside[1, earlier] = earlier, later
    second = following[following]
    columns = shop.job_previous[:n], following[:n], second[:n], following[second[:n]], *beside
    neighbours = np.column_stack(columns)
    return Graph.of(features, np.where(neighbours == n, own[:, None], neighbours))
