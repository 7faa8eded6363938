"""Sending parts of a page to any number of viewers, as server-sent events.

A part is a piece of HTML with an id. Only the newest version of each is kept, already encoded, and a viewer holds
nothing but the versions that it has sent. So a viewer that stalls costs no memory, holds nobody up, and skips
straight to the present when it reads again.
"""

import asyncio
import contextlib
import json
import threading
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass, field

EVERY_PAGE = "frame"


@dataclass(frozen=True, eq=False)
class _Part:
    html: str
    encoded: bytes


@dataclass(frozen=True, eq=False)
class _Viewer:
    topic: str
    loop: asyncio.AbstractEventLoop
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Broadcast:
    """Any thread may publish, and never waits for a viewer."""

    def __init__(self, on_join: Callable[[], None] = lambda: None) -> None:
        self._on_join = on_join
        self._lock = threading.Lock()
        self._viewers: set[_Viewer] = set()
        self._topics: dict[str, dict[str, _Part]] = {}
        self._closed = False

    def watched(self, topic: str) -> bool:
        """Whether anybody would see this topic."""
        with self._lock:
            return any(topic in (viewer.topic, EVERY_PAGE) for viewer in self._viewers)

    def publish(self, topic: str, parts: Mapping[str, str]) -> None:
        """Replace parts of a topic, by id, and send its viewers those that changed.

        Publishing to every page sends an event even when nothing changed: that is the beat.
        """
        with self._lock:
            viewers = [viewer for viewer in self._viewers if topic in (viewer.topic, EVERY_PAGE)]
            kept = self._topics.setdefault(topic, {}) if viewers else {}
            changed = {name: html for name, html in parts.items() if name not in kept or kept[name].html != html}
            for name, html in changed.items():
                kept[name] = _Part(html, f"{json.dumps(name)}:{json.dumps(html)}".encode())
        if changed or topic == EVERY_PAGE:
            self._wake(viewers)

    def close(self) -> None:
        """End every stream."""
        with self._lock:
            self._closed = True
            viewers = list(self._viewers)
        self._wake(viewers)

    async def stream(self, topic: str) -> AsyncGenerator[bytes]:
        """The events for one viewer of a topic. They come only when something publishes, so silence means trouble."""
        viewer = _Viewer(topic, asyncio.get_running_loop())
        sent: dict[str, _Part] = {}
        with self._lock:
            self._viewers.add(viewer)
        try:
            self._on_join()
            while not self._closed:
                await viewer.news.wait()
                viewer.news.clear()
                with self._lock:
                    parts = self._topics.get(EVERY_PAGE, {}) | self._topics.get(topic, {})
                changed = b",".join(part.encoded for name, part in parts.items() if sent.get(name) is not part)
                sent = parts
                yield b'data: {"sent_ms":%d,"parts":{%b}}\n\n' % (time.monotonic() * 1000, changed)
        finally:
            self._leave(viewer)

    def _leave(self, viewer: _Viewer) -> None:
        with self._lock:
            self._viewers.discard(viewer)
            # Unwatched parts go stale, and the next viewer must never be shown an old verdict.
            watched = {name for other in self._viewers for name in (other.topic, EVERY_PAGE)}
            self._topics = {topic: parts for topic, parts in self._topics.items() if topic in watched}

    @staticmethod
    def _wake(viewers: list[_Viewer]) -> None:
        for viewer in viewers:
            with contextlib.suppress(RuntimeError):  # Its server has already stopped.
                viewer.loop.call_soon_threadsafe(viewer.news.set)
