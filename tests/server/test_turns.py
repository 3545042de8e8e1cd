from types import SimpleNamespace

from apportion_server import turns
from apportion_server.turns import Seat, Share, Turns


def test_a_request_that_had_spare_workers_owes_a_later_one_nothing(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(turns, "time", clock)
    shared, narrow, wide, later = Turns(4), Share(), Share(), Share()
    for share in (narrow, wide, wide):
        shared.join(Seat(share))
    clock.monotonic = lambda: 3600.0
    shared.join(Seat(later))
    assert 0 < wide.used - later.used < 0.1
