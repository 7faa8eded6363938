"""Made-up records in a station's real schema, for timing what reads them. No image is inspected.

.venv/bin/python -m tests.benchmarks.rows DATA [--rows 2000000]
"""

import argparse
import json
from datetime import timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from inspection import RELEASE
from inspection.records.columns import now
from inspection.records.database import open_station
from inspection.records.models import DefectRow, EventRow, InspectionRow, StationRow

STATION = "line-1"
SLATES_A_LOT = 100_000
KINDS = ["debris", "droplet", "no paint", "lump", "template mark", "depression", "efflorescence", "unknown"]
_CHUNK = 50_000
_CORNERS = json.dumps([[371.2048, 101.9921], [1675.5113, 104.4487], [1670.0964, 2712.3301], [365.7702, 2709.8855]])
_MEASURED = (
    "length_mm",
    "width_mm",
    "squareness_deg",
    "skew_deg",
    "holes",
    "shade",
    "grain",
    "sharpness",
    "belt_level",
)


def fill(data_dir, rows, failing=0.04):
    """Make a station's database with that many slates, one a second, ending now."""
    engine = open_station(Path(data_dir), create=True)
    end = now()
    start = end - timedelta(seconds=rows)
    rng = np.random.default_rng(0)
    with engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -100000")
        station = {"name": STATION, "shifts": {"time_zone": "Europe/Dublin"}, "simulated": True, "alive_at": end}
        connection.execute(insert(StationRow), station)
        for first in range(1, rows + 1, _CHUNK):
            slates = _slates(rng, np.arange(first, min(first + _CHUNK, rows + 1)), start, rows, failing)
            _insert(connection, InspectionRow, slates)
            _insert(connection, DefectRow, _defects(rng, slates["id"][slates["verdict"] == "fail"]))
        for second in range(rows // 3, rows, 150_000):
            began = start + timedelta(seconds=second)
            event = {"station": STATION, "code": "lamp", "message": "The lamp is dim", "started_at": began}
            event["ended_at"] = began + timedelta(seconds=rng.uniform(20, 600))
            connection.execute(insert(EventRow), [event | {"category": name} for name in ("fault", "downtime")])
    engine.dispose()


def _slates(rng, numbers, start, rows, failing):
    count, through = len(numbers), numbers / rows
    draw = rng.random(count) / np.where(abs(through - 0.7) < 0.02, 1.6, 1)  # One bad spell, for the p-chart.
    verdicts = np.select([draw < 0.001, draw < failing], ["uninspected", "fail"], "pass")
    lost = verdicts == "uninspected"
    times = np.datetime64(start.replace(tzinfo=None), "us") + numbers * np.timedelta64(1, "s")
    measured = {
        "score": np.where(verdicts == "fail", 1.01 + rng.exponential(3, count), rng.uniform(0.4, 0.95, count)),
        "shade": rng.normal(1 + 0.02 * np.sin(9 * through), 0.02),
        "length_mm": rng.normal(600 + 0.5 * through, 0.4),
        "width_mm": rng.normal(300, 0.3, count),
    }
    return {name: np.where(lost, None, values) for name, values in measured.items()} | {
        "id": numbers,
        "slate_number": numbers,
        "uid": np.array([f"{number:032x}" for number in numbers.tolist()]),
        "seen_at": np.char.replace(np.datetime_as_string(times), "T", " "),
        "lot": np.char.add("L", (1000 + numbers // SLATES_A_LOT).astype(str)),
        "verdict": verdicts,
        "told": verdicts,
        "cause": np.where(lost, "a frame was lost", None),
        "for_review": (verdicts == "pass") & (rng.random(count) < 0.01),
        "station": STATION,
        "revision": "0123456789abcdef",
        "release": RELEASE,
        "archive": "no",
        "inspect_ms": 48.5,
        "latency_ms": 61.5,
        "corners": _CORNERS,
        # As wide as a real row, since that decides how much a query must read.
        "measurements": json.dumps({name: rng.normal(1, 0.01) for name in _MEASURED}),
        "finished": 1,
        **dict.fromkeys(("unsent", "shadow", "challenge", "archive_bytes"), 0),
    }


def _defects(rng, ids):
    count = len(ids)
    weights = 1 / np.arange(1, len(KINDS) + 1)
    return {
        "inspection_id": ids,
        "plant_kind": rng.choice(KINDS, count, p=weights / weights.sum()),
        "across": np.where(rng.random(count) < 0.08, 0.3, rng.random(count)),
        "along": rng.random(count),
        "area_mm2": rng.lognormal(2, 1.2, count),
        "outline": json.dumps([[800 + step, 1500 + step % 5] for step in range(16)]),
        **{"rank": 0, "kind": "dark spot", "score": 3.0, "x": 800, "y": 1500, "width": 16, "height": 5},
    }


def _insert(connection, model, columns):
    """Straight through the driver, which is several times faster than through the column types."""
    count = len(next(value for value in columns.values() if isinstance(value, np.ndarray)))
    values = [value.tolist() if isinstance(value, np.ndarray) else [value] * count for value in columns.values()]
    statement = f"INSERT INTO {model.__tablename__} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    if count:
        connection.exec_driver_sql(statement, list(zip(*values, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=2_000_000)
    arguments = parser.parse_args()
    fill(arguments.data, arguments.rows)
