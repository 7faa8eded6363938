"""The state behind the registers, and the rules that keep one slate's pass from being read as another's.

Nothing here is stored, so no result outlives a restart. The time is passed in.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grading.verdict import Verdict
from inspection.line.plc import registers
from inspection.line.plc.registers import Controls, Fault, Status, Token
from inspection.line.plc.settings import PlcSettings

MOST_WAITING_WRITES = 4096


@dataclass(frozen=True)
class _Result:
    token: int
    verdict: Verdict
    slate_number: int
    edge_s: float
    expires_s: float


class Handshake:
    """What the PLC may read, and what it has written. Not thread-safe."""

    def __init__(self, settings: PlcSettings) -> None:
        self.status = Status()
        self.written = [0] * registers.PLC_WORDS
        self._settings = settings
        self._heartbeat = 0
        self._beat_s: float | None = None
        self._awaits_zero = True
        self._last_token = 0
        self._controls_written = False
        self._taken_until_s: dict[int, float] = {}  # By token value, so it cannot outgrow 65,535 entries.
        self._unanswered: dict[int, Token] = {}
        self._results: deque[_Result] = deque(maxlen=registers.RESULTS_KEPT)
        self._writes: deque[Token | Controls] = deque()

    def beat(self, now_s: float) -> None:
        """Advance the heartbeat."""
        self._heartbeat += 1
        self._beat_s = now_s

    def take_writes(self) -> list[Token | Controls]:
        """Return what the PLC changed since the last call, oldest first."""
        writes = list(self._writes)
        self._writes.clear()
        return writes

    def publish(self, verdict: Verdict, slate_number: int, edge_s: float, token: Token | None, now_s: float) -> bool:
        """Show a result. Return whether the PLC can read it as given."""
        # Counted from now, since the belt may have stood for an hour with this slate under the camera.
        expires_s = now_s + self._settings.hold_s
        if token is None:
            may_pass = self._settings.token_window_ms is None
        elif self._unanswered.get(token.value) is token:
            del self._unanswered[token.value]
            self._taken_until_s[token.value] = expires_s
            may_pass = not token.reused
        else:
            return False
        shown = Verdict.UNINSPECTED if verdict is Verdict.PASS and not may_pass else verdict
        self._results.appendleft(_Result(token.value if token else 0, shown, slate_number, edge_s, expires_s))
        return shown is verdict

    def read(self, now_s: float) -> list[int]:
        """Return all of the station's registers as they stand at one moment."""
        words = registers.status_words(self._status_at(now_s), self._heartbeat, self._last_token, self._awaits_zero)
        for result in self._results:
            if now_s < result.expires_s:
                words += registers.result_words(
                    result.token, result.verdict, result.slate_number, now_s - result.edge_s
                )
        return words + [0] * (registers.STATION_WORDS - len(words))

    def write(self, address: int, values: Sequence[int], now_s: float) -> bool:
        """Take a write to the PLC's registers. Return False, and change nothing, if too many are waiting."""
        if len(self._writes) >= MOST_WAITING_WRITES:
            return False
        before = self.written.copy()
        first = address - registers.TOKEN
        self.written[first : first + len(values)] = values
        # Many PLCs write the same block on every scan, so only a change is news.
        if address + len(values) > registers.CONTROL and (self.written[1:] != before[1:] or not self._controls_written):
            self._controls_written = True
            self._writes.append(registers.read_controls(self.written[1:], now_s))
        if address == registers.TOKEN:
            if values[0] == 0:
                self._awaits_zero = False
            # Until the PLC has written 0, a token may be a repeat of one from before our restart, long past the eye.
            elif values[0] != before[0] and not self._awaits_zero:
                self._sight(values[0], now_s)
        return True

    def _sight(self, value: int, now_s: float) -> None:
        reused = value in self._unanswered or now_s < self._taken_until_s.get(value, now_s)
        token = Token(value, now_s, reused)
        self._last_token = value
        self._unanswered[value] = token
        self._results = deque((result for result in self._results if result.token != value), registers.RESULTS_KEPT)
        self._writes.append(token)

    def _status_at(self, now_s: float) -> Status:
        if self._beat_s is None:
            return replace(self.status, ready=False)
        if now_s - self._beat_s > self._settings.stall_s:
            return replace(self.status, ready=False, fault=Fault.STALLED)
        return self.status
