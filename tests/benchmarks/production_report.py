"""Time and peak memory of the whole `report production` command, on made-up records.

.venv/bin/python -m tests.benchmarks.production_report DATA [--rows 2000000] [--csv] [--cold]

DATA is filled first if it has no database. Two million rows take 1.8 GB.
"""

import argparse
import os
import tempfile
from pathlib import Path

from tests.benchmarks.commands import timed
from tests.benchmarks.rows import fill


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--csv", action="store_true", help="time the CSV export too")
    parser.add_argument("--cold", action="store_true", help="first drop the database from the system's file cache")
    options = parser.parse_args()
    if not (options.data / "slatecheck.db").exists():
        fill(options.data, options.rows)
    if options.cold:
        with (options.data / "slatecheck.db").open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with tempfile.TemporaryDirectory() as scratch:
        command = ("report", "production", "--data", options.data)
        summary, seconds, peak_mb = timed(*command, "--out", f"{scratch}/report.html")
        print(f"report of {summary['seen']:,} slates: {seconds:.1f} s, {peak_mb:.0f} MB")
        if options.csv:
            summary, seconds, peak_mb = timed(*command, "--csv", f"{scratch}/slates.csv")
            print(f"CSV of {summary['csv_rows']:,} slates: {seconds:.1f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
