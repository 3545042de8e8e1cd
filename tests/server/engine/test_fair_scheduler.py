from types import SimpleNamespace

from apportion_server.engine import fair_scheduler
from apportion_server.engine.fair_scheduler import FairScheduler, RequestUsage, ThreadTurn


def test_a_request_that_had_spare_workers_owes_a_later_one_nothing(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(fair_scheduler, "time", clock)
    shared, narrow, wide, later = FairScheduler(4), RequestUsage(), RequestUsage(), RequestUsage()
    for share in (narrow, wide, wide):
        shared.join(ThreadTurn(share))
    clock.monotonic = lambda: 3600.0
    shared.join(ThreadTurn(later))
    assert 0 < wide.used - later.used < 0.1
