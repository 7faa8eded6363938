"""The station's Prometheus metrics."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inspection.line.plc.registers import Alarm, Fault
from inspection.line.station import Station
from inspection.line.status import Outcome

_BUCKETS_S = (0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0, 2.0)


def make_registry(station: Station) -> CollectorRegistry:
    """Metrics that follow a station from now on."""
    registry = CollectorRegistry()
    registry.register(_StationCollector(station))
    ProcessCollector(registry=registry)
    latency = Histogram("slatecheck_latency_seconds", "Last line to PLC", buckets=_BUCKETS_S, registry=registry)
    inspecting = Histogram("slatecheck_inspect_seconds", "Inspection alone", buckets=_BUCKETS_S, registry=registry)

    def observe(outcome: Outcome) -> None:
        latency.observe(outcome.latency_ms / 1000)
        inspecting.observe(outcome.inspection.ms / 1000)

    station.subscribe(observe)
    return registry


class _StationCollector(Collector):
    def __init__(self, station: Station) -> None:
        self._station = station

    def collect(self) -> Iterator[Metric]:
        station, status = self._station, self._station.status()
        slates = CounterMetricFamily("slatecheck_slates", "Slates, by what the PLC was told", labels=["verdict"])
        counts = status.counts
        for verdict, count in (("pass", counts.passed), ("fail", counts.failed), ("uninspected", counts.uninspected)):
            slates.add_metric([verdict], count)
        yield slates
        conditions = GaugeMetricFamily("slatecheck_condition", "1 while a fault or alarm is listed", labels=["code"])
        standing = {condition.code for condition in status.conditions}
        for code in sorted({name.lower() for name in (*Fault.__members__, *Alarm.__members__)} - {"none", "stalled"}):
            conditions.add_metric([code], code in standing)
        yield conditions
        for name, meaning, count in (
            ("frames", "Frames received", station.intake.frames),
            ("lost_frames", "Frames known to be lost", station.intake.lost_frames),
            ("archive_dropped", "Images that were wanted but not kept", station.archiver.dropped),
        ):
            yield CounterMetricFamily(f"slatecheck_{name}", meaning, count)
        product = station.products.current
        for name, meaning, value in (
            ("ready", "1 while the station is ready", status.ready),
            ("shadow", "1 in shadow mode", status.shadow),
            ("heartbeat_age_seconds", "Since the inspection loop last turned", time.monotonic() - status.beat_s),
            ("lamp_ratio", "The belt's level over what was taught", product.watch.light.lamp if product else None),
            ("archive_bytes", "The archive's size", station.archiver.used_bytes),
            ("held_writes", "Records that wait in memory for the database", station.ledger.backlog),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"slatecheck_{name}", meaning, value)
