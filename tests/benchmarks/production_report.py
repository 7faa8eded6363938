"""Time and peak memory of the whole `report production` command, on made-up records.

.venv/bin/python -m tests.benchmarks.production_report DATA [--rows 2000000] [--csv] [--cold]

DATA is filled first if it has no database. Two million rows take 1.8 GB.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(*arguments):
    """Run a command of ours. Returns its last JSON line, its seconds, and what its processes used."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "inspection.cli", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = process.stdout.read().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return json.loads(lines[-1]), time.perf_counter() - started, usage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--csv", action="store_true", help="time the CSV export too")
    parser.add_argument("--cold", action="store_true", help="first drop the database from the system's file cache")
    options = parser.parse_args()
    if not (options.data / "slatecheck.db").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        fill = [sys.executable, "-m", "tests.benchmarks.rows", options.data, f"--rows={options.rows}"]
        subprocess.run(fill, check=True)
    if options.cold:
        with (options.data / "slatecheck.db").open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with tempfile.TemporaryDirectory() as scratch:
        command = ("report", "production", "--data", options.data)
        summary, seconds, usage = timed(*command, "--out", f"{scratch}/report.html")
        print(f"report of {summary['seen']:,} slates: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB")
        if options.csv:
            summary, seconds, usage = timed(*command, "--csv", f"{scratch}/slates.csv")
            print(f"CSV of {summary['csv_rows']:,} slates: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
