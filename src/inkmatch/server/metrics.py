"""Prometheus metrics. A label is a route's pattern, never anything that a user typed."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inkmatch.gallery import Gallery


class Holdings(Collector):
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery

    def collect(self) -> Iterator[Metric]:
        counts = self._gallery.counts()
        yield GaugeMetricFamily("inkmatch_subjects", "Enrolled subjects.", counts.subjects)
        yield GaugeMetricFamily("inkmatch_images", "Enrolled images.", counts.images)
        marks = GaugeMetricFamily("inkmatch_marks", "Enrolled marks.", labels=["kind"])
        for kind, count in counts.marks.items():
            marks.add_metric([kind], count)
        yield marks


def registry_for(gallery: Gallery) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(Holdings(gallery))
    ProcessCollector(registry=registry)
    return registry


class Stopwatch:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "inkmatch_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                route = scope.get("route")
                known = scope["method"] in (getattr(route, "methods", None) or ())
                name = f"{scope['method']} {route.path}" if route and known else "other"
                self._seconds.labels(name, status).observe(time.perf_counter() - start)
