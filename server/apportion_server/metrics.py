"""Prometheus metrics, made from plain responses."""

from collections import Counter as Tally

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from apportion.messages import Gain, Response, Status

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_PERCENT = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
_SPREAD = (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)


class Metrics:
    def __init__(self, device: str) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("apportion_device", "What the solver samples on.", registry=registry).info(
            {"device": device}
        )
        self._gpu_rollouts = Counter(
            "apportion_gpu_rollouts", "Rollouts that ran on the GPU.", registry=registry
        )
        self.requests = Counter(
            "apportion_requests", "Solve calls, by gRPC status.", ["code"], registry=registry
        )
        self.in_flight = Gauge(
            "apportion_requests_in_flight", "Solve calls being answered.", registry=registry
        )
        self._seconds = Histogram(
            "apportion_request_seconds",
            "From an answered request's arrival until its answers were verified.",
            buckets=_SECONDS,
            registry=registry,
        )
        self._instances = Counter(
            "apportion_instances", "Instances, by status.", ["status"], registry=registry
        )
        self._samples = Counter(
            "apportion_samples", "Samples charged to budgets.", ["kind"], registry=registry
        )
        # A histogram with a negative bucket has no sum, so gains and losses are kept apart.
        self._gains = Histogram(
            "apportion_gain_percent",
            "Each request's gain or loss against an even split, as a positive percentage.",
            ["source", "sign"],
            buckets=_PERCENT,
            registry=registry,
        )
        self._last_gain = Gauge(
            "apportion_last_gain_percent",
            "The latest request's gain over an even split. It may be negative.",
            ["source"],
            registry=registry,
        )
        self._audits = Counter(
            "apportion_audits",
            "Audits, by whether their 95% interval shows a gain, a loss, or neither.",
            ["verdict"],
            registry=registry,
        )
        self._audit_samples = Counter(
            "apportion_audit_samples", "Samples of audits, charged to no budget.", registry=registry
        )
        self._spread = Histogram(
            "apportion_batch_spread",
            "The standard deviation of log severity within each probed batch.",
            buckets=_SPREAD,
            registry=registry,
        )

    def observe(self, response: Response) -> None:
        results, gain = response.results, response.gain
        self._seconds.observe(response.elapsed)
        for status, count in Tally(result.status for result in results).items():
            self._instances.labels(Status(status).name.lower()).inc(count)
        self._samples.labels("rollout").inc(sum(result.rollouts for result in results))
        self._samples.labels("search").inc(sum(result.search_samples for result in results))
        self._gpu_rollouts.inc(response.gpu_rollouts)
        self._observe_gain("expected", gain.expected_percent)
        if gain.spread is not None:
            self._spread.observe(gain.spread)
        self.observe_audit(gain)

    def observe_audit(self, gain: Gain) -> None:
        if (audit := gain.audit) and gain.measured_percent is not None:
            self._observe_gain("measured", gain.measured_percent)
            verdict = (
                "gain" if audit.low_percent > 0 else "loss" if audit.high_percent < 0 else "neither"
            )
            self._audits.labels(verdict).inc()
            self._audit_samples.inc(audit.samples_used)

    def _observe_gain(self, source: str, percent: float) -> None:
        self._gains.labels(source, "loss" if percent < 0 else "gain").observe(abs(percent))
        self._last_gain.labels(source).set(percent)
