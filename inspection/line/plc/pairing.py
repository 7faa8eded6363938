"""Which token belongs to which slate.

A token and a leading edge pair when each is the other's only candidate within the time window. Order plays no part,
so one miss cannot shift the pairs after it. The time is passed in.
"""

import math
from dataclasses import dataclass

from inspection.line.plc.registers import Controls, Token

NO_SLATE = "the camera saw no slate for the PLC's token"
NO_TOKEN = "the PLC wrote no token for this slate"
AMBIGUOUS = "the PLC's token could be another slate's"
BELT_STOPPED = "the belt stopped between the photo-eye and the camera"
OVERTAKEN = "another slate passed the photo-eye between this one's token and its frame"
REUSED = "the PLC used this token for an earlier slate too"

# How long settled tokens and edges are kept, as rivals to an edge that is told late.
MEMORY_S = 60.0


@dataclass(frozen=True)
class Pairing:
    """The fate of a slate, a token, or both. Only with no doubt are both known, and may the slate pass."""

    slate: int | None
    token: Token | None
    doubt: str | None = None


@dataclass
class _Sighting:
    token: Token
    settled: bool = False


@dataclass
class _Edge:
    slate: int
    at_s: float
    settled: bool = False


@dataclass
class _Stop:
    from_s: float
    to_s: float = math.inf


class Pairer:
    """Gives each slate and each token exactly one Pairing. Not thread-safe."""

    def __init__(self, window_ms: tuple[float, float]) -> None:
        """`window_ms` is the earliest and latest that an edge follows its token; negative if it comes first."""
        self._earliest_s, self._latest_s = (ms / 1000 for ms in window_ms)
        self._sightings: list[_Sighting] = []
        self._edges: list[_Edge] = []
        self._stops: list[_Stop] = []

    def note(self, write: Token | Controls) -> None:
        """Take one of the PLC's writes. The belt is taken to run until the PLC says otherwise."""
        stopped = bool(self._stops) and self._stops[-1].to_s == math.inf
        if isinstance(write, Token):
            self._sightings.append(_Sighting(write))
        elif stopped and write.belt_running:
            self._stops[-1].to_s = write.at_s
        elif not stopped and not write.belt_running:
            self._stops.append(_Stop(write.at_s))

    def edge(self, slate: int, at_s: float) -> None:
        """Take the time at which a slate's leading edge crossed the camera."""
        self._edges.append(_Edge(slate, at_s))

    def settle(self, now_s: float, edges_until_s: float) -> list[Pairing]:
        """Return all that can now be decided, given every write before `now_s` and edge before `edges_until_s`."""
        pairings = []
        for edge in self._edges:
            if not edge.settled and (pairing := self._pair(edge, now_s, edges_until_s)):
                edge.settled = True
                pairings.append(pairing)
        for sighting in self._sightings:
            if sighting.settled or edges_until_s <= sighting.token.at_s + self._latest_s:
                continue
            edges = self._edges_for(sighting.token)
            if all(edge.settled for edge in edges):
                sighting.settled = True
                pairings.append(Pairing(None, sighting.token, AMBIGUOUS if edges else NO_SLATE))
        self._forget(min(now_s, edges_until_s) - MEMORY_S - abs(self._earliest_s) - abs(self._latest_s))
        return pairings

    def _pair(self, edge: _Edge, now_s: float, edges_until_s: float) -> Pairing | None:
        if now_s <= edge.at_s - self._earliest_s:
            return None  # Another token may yet come.
        candidates = [sighting for sighting in self._sightings if self._fits(sighting.token, edge)]
        if not candidates:
            stopped = self._stopped_between(edge.at_s - self._latest_s, edge.at_s)
            return Pairing(edge.slate, None, BELT_STOPPED if stopped else NO_TOKEN)
        sighting, token = candidates[0], candidates[0].token
        if len(candidates) > 1 or sighting.settled or len(self._edges_for(token)) > 1:
            return Pairing(edge.slate, None, AMBIGUOUS)
        if edges_until_s <= token.at_s + self._latest_s:
            return None  # Another edge may yet come.
        if now_s < edge.at_s:
            return None  # So may word of a stop.
        sighting.settled = True
        if self._stopped_between(token.at_s, edge.at_s):
            return Pairing(edge.slate, token, BELT_STOPPED)
        # With two slates between eye and camera, a change of speed could put the wrong one in the window.
        first_s, last_s = sorted((token.at_s, edge.at_s))
        if any(first_s < other.token.at_s < last_s for other in self._sightings):
            return Pairing(edge.slate, token, OVERTAKEN)
        return Pairing(edge.slate, token, REUSED if token.reused else None)

    def _fits(self, token: Token, edge: _Edge) -> bool:
        return token.at_s + self._earliest_s <= edge.at_s <= token.at_s + self._latest_s

    def _edges_for(self, token: Token) -> list[_Edge]:
        return [edge for edge in self._edges if self._fits(token, edge)]

    def _stopped_between(self, one_s: float, other_s: float) -> bool:
        return any(stop.from_s <= max(one_s, other_s) and min(one_s, other_s) < stop.to_s for stop in self._stops)

    def _forget(self, before_s: float) -> None:
        self._sightings = [each for each in self._sightings if not each.settled or each.token.at_s >= before_s]
        self._edges = [edge for edge in self._edges if not edge.settled or edge.at_s >= before_s]
        self._stops = [stop for stop in self._stops if stop.to_s >= before_s]
