"""The register map: what each 16-bit word means. Addresses count from 0, and long numbers go high word first."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag

from grading.verdict import Verdict

MAP_VERSION = 1

# The station writes these. Together they are under Modbus's limit of 125 words for one read.
STATUS_WORDS = 20
RESULT_WORDS = 5
RESULTS_KEPT = 20
STATION_WORDS = STATUS_WORDS + RESULTS_KEPT * RESULT_WORDS

# The PLC writes these.
TOKEN = 200
CONTROL = 201
PLC_WORDS = 5

# No verdict is 0, so that an empty or cleared register is never a pass.
VERDICT_CODES = {Verdict.PASS: 1, Verdict.FAIL: 2, Verdict.UNINSPECTED: 3}


class Fault(IntEnum):
    """Why the station cannot vouch for slates."""

    NONE = 0
    STARTING = 1
    NO_RECIPE = 2
    RECIPE_REFUSED = 3
    STOPPING = 4
    CAMERA_LOST = 10
    CAMERA_SILENT = 11
    LOST_LINES = 12
    LAMP_DIM = 20
    LAMP_DEAD = 21
    SATURATION = 22
    BLUR = 23
    STREAK = 24
    NO_GAP = 25
    SLATES_UNSEEN = 26
    RECORDS = 30
    INSPECTION = 31
    OVERLOAD = 32
    STALLED = 33


class Alarm(IntFlag):
    """What needs a person's attention while inspection goes on."""

    NONE = 0
    REJECT_RUN = 1
    LANE = 2
    LAMP_FADING = 4
    PAINT_DRIFT = 8
    ARCHIVE = 16
    PLANT_DATABASE = 32
    CHALLENGE_MISSED = 64


@dataclass(frozen=True)
class Status:
    """What the station shows besides its results."""

    ready: bool = False
    fault: Fault = Fault.STARTING
    alarms: Alarm = Alarm.NONE
    shadow: bool = False
    """Verdicts are true, but the PLC is not to act on them."""
    gate_test: bool = False
    challenge: bool = False
    passed: int = 0
    failed: int = 0
    uninspected: int = 0
    recipe_number: int = 0
    lot_number: int = 0


@dataclass(frozen=True)
class Token:
    """One sighting of a slate by the PLC's photo-eye."""

    value: int
    at_s: float
    """`time.monotonic()` when the write arrived."""
    reused: bool = False
    """An earlier slate with this value may still be on its way to the gate."""


@dataclass(frozen=True)
class Controls:
    """All that the PLC writes besides tokens. A number of 0 asks for nothing."""

    belt_running: bool = False
    gate_test: bool = False
    challenge: bool = False
    acknowledge: bool = False
    recipe_number: int = 0
    lot_number: int = 0
    at_s: float = 0.0
    """`time.monotonic()` when the write arrived."""


def status_words(status: Status, heartbeat: int, last_token: int, awaits_zero: bool) -> list[int]:
    """Return the first STATUS_WORDS registers."""
    flags = (status.ready, status.shadow, status.gate_test, status.challenge, awaits_zero)
    counts = (status.passed, status.failed, status.uninspected)
    words = [
        MAP_VERSION,
        sum(flag << bit for bit, flag in enumerate(flags)),
        heartbeat & 0xFFFF,
        int(status.fault),
        int(status.alarms),
        status.recipe_number & 0xFFFF,
        *_long(status.lot_number),
        *(word for count in (sum(counts), *counts) for word in _long(count)),
        last_token,
    ]
    return words + [0] * (STATUS_WORDS - len(words))


def result_words(token: int, verdict: Verdict, slate_number: int, age_s: float) -> list[int]:
    """Return the RESULT_WORDS registers of one result."""
    return [token, VERDICT_CODES[verdict], *_long(slate_number), min(max(round(age_s * 1000), 0), 0xFFFF)]


def read_controls(words: Sequence[int], at_s: float) -> Controls:
    """Decode the registers from CONTROL on."""
    flags, recipe_number, lot_high, lot_low = words
    belt_running, gate_test, challenge, acknowledge = (bool(flags >> bit & 1) for bit in range(4))
    return Controls(belt_running, gate_test, challenge, acknowledge, recipe_number, lot_high << 16 | lot_low, at_s)


def _long(number: int) -> tuple[int, int]:
    return number >> 16 & 0xFFFF, number & 0xFFFF
