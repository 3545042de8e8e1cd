"""Prometheus metrics, made from plain responses. Every label has a fixed set of values."""

import itertools
from collections import Counter as Tally
from collections.abc import Iterable
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from apportion.messages import Audit, Gain, Response, Status, StopReason
from apportion_server.service.admission import Admission

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_PERCENT = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
_MULTIPLES = (0.5, 0.8, 0.95, 1.05, 1.25, 1.5, 2, 3, 5, 10)
_SPREAD = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)
_CODES = (
    *("OK", "CANCELLED", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"),
    *("INTERNAL", "UNAVAILABLE", "UNAUTHENTICATED"),
)
_SOURCES = ("expected", "measured")


class Metrics:
    def __init__(self, device: str, workers: int) -> None:
        self.registry, add = CollectorRegistry(), self._add
        ProcessCollector(registry=self.registry)
        add(Info, "device", "What the solver samples on.").info({"device": device})
        add(Gauge, "workers", "Threads that work at once.").set(workers)
        self.requests = add(Counter, "requests", "Calls, by gRPC status.", {"code": _CODES})
        self.in_flight = add(Gauge, "requests_in_flight", "Calls being read, queued or answered.")
        self._seconds = add(Histogram, "request_seconds", "Of answered requests.", buckets=_SECONDS)
        self._stops = add(
            Counter, "stop_reasons", "Answers, by why they ended.", {"reason": _names(StopReason)}
        )
        self._instances = add(
            Counter, "instances", "Instances, by status.", {"status": _names(Status)}
        )
        self._samples = add(
            Counter, "samples", "Charged to budgets.", {"kind": ("rollout", "search")}
        )
        self._gpu_rollouts = add(Counter, "gpu_rollouts", "Rollouts that ran on the GPU.")
        # A histogram with a negative bucket has no sum, so gains and losses are kept apart.
        labels = {"source": _SOURCES, "sign": ("gain", "loss")}
        self._gains = add(
            Histogram,
            "gain_percent",
            "Each request's, as a positive number.",
            labels,
            buckets=_PERCENT,
        )
        self._budgets = add(
            Histogram,
            "equivalent_budget",
            "That an even split would need, as a multiple.",
            {"source": _SOURCES},
            buckets=_MULTIPLES,
        )
        self._saved = add(Counter, "core_seconds_saved", "Against that even split.", labels)
        self._gaps = add(
            Histogram, "expected_gap_percent", "Each request's mean.", buckets=_PERCENT
        )
        self._last_gain = add(
            Gauge, "last_gain_percent", "The latest request's, with its sign.", {"source": ()}
        )
        verdicts = {"verdict": ("gain", "loss", "neither")}
        self._audits = add(Counter, "audits", "By what their 95% interval shows.", verdicts)
        self._audit_samples = add(Counter, "audit_samples", "Charged to no budget.")
        self._spread = add(
            Histogram, "batch_spread", "Of log severity, in probed batches.", buckets=_SPREAD
        )
        self._reloads = add(Counter, "reloads", "Of the bundles.", {"result": ("ok", "failed")})
        self._reload_failing = add(Gauge, "reload_failing", "1 if the latest reload failed.")

    def _add[Metric: (Counter, Gauge, Histogram, Info)](
        self,
        kind: type[Metric],
        name: str,
        text: str,
        labels: dict[str, Any] | None = None,
        **options: Any,
    ) -> Metric:
        """Each series starts at zero, so that its first event shows as a rise."""
        metric = kind(
            f"apportion_{name}", text, [*(labels or ())], registry=self.registry, **options
        )
        for values in itertools.product(*labels.values()) if labels else ():
            metric.labels(*values)
        return metric

    def watch(self, admission: Admission) -> None:
        waiting = self._add(Gauge, "requests_waiting", "Admitted calls that have not started.")
        waiting.set_function(lambda: admission.waiting)
        memory = self._add(Gauge, "reserved_bytes", "Estimated memory of the admitted calls.")
        memory.set_function(lambda: admission.memory)

    def observe(self, response: Response) -> None:
        results, gain = response.results, response.gain
        self._seconds.observe(response.elapsed)
        if response.stop_reason:
            self._stops.labels(response.stop_reason.name.lower()).inc()
        for status, count in Tally(result.status for result in results).items():
            self._instances.labels(Status(status).name.lower()).inc(count)
        self._samples.labels("rollout").inc(sum(result.rollouts for result in results))
        self._samples.labels("search").inc(sum(result.search_samples for result in results))
        self._gpu_rollouts.inc(response.gpu_rollouts)
        self._observe_gain("expected", gain.expected_percent, gain)
        gaps = [r.expected_gap_percent for r in results if r.expected_gap_percent is not None]
        if gaps:
            self._gaps.observe(sum(gaps) / len(gaps))
        if gain.spread is not None:
            self._spread.observe(gain.spread)
        self.observe_audit(gain)

    def observe_audit(self, gain: Gain) -> None:
        if (audit := gain.audit) and gain.measured_percent is not None:
            self._observe_gain("measured", gain.measured_percent, audit)
            verdict = (
                "gain" if audit.low_percent > 0 else "loss" if audit.high_percent < 0 else "neither"
            )
            self._audits.labels(verdict).inc()
            self._audit_samples.inc(audit.samples_used)

    def observe_reload(self, succeeded: bool) -> None:
        self._reloads.labels("ok" if succeeded else "failed").inc()
        self._reload_failing.set(not succeeded)

    def _observe_gain(self, source: str, percent: float, saving: Audit | Gain) -> None:
        """A request that shared nothing out has no gain, not one of zero."""
        if saving.equivalent_budget is None or (seconds := saving.core_seconds_saved) is None:
            return
        self._budgets.labels(source).observe(saving.equivalent_budget)
        self._saved.labels(source, "loss" if seconds < 0 else "gain").inc(abs(seconds))
        self._gains.labels(source, "loss" if percent < 0 else "gain").observe(abs(percent))
        self._last_gain.labels(source).set(percent)


def _names(members: Iterable[Status | StopReason]) -> list[str]:
    return [member.name.lower() for member in members]
