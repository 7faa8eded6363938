"""Accuracy and speed of inspection at default settings, beside the peer.

    .venv/bin/python -m tests.benchmarks.inspection --data DATA --peer "PYTHON speed.py" --plot FILE.png

DATA holds `surfaces/`. The peer's command prints its milliseconds for one 256 x 256 tile. Run it on an idle machine.
"""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks.inspection import real, simulated, speed

PARTS = ("simulated", "real", "speed")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peer", help="a command, for the shell")
    parser.add_argument("--slates", type=int, default=1000, help="good, and as many defective")
    parser.add_argument("--seed", type=int, default=9001, help="tune on any other")
    parser.add_argument("--many", type=int, default=300, help="references, for the test of memory")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    parts = options.only or PARTS
    print("| At default settings | Measured | Target |\n|---|---|---|")
    after = []
    with tempfile.TemporaryDirectory() as scratch:
        if "simulated" in parts:
            after += simulated.run(Path(scratch), options.slates, options.seed, options.plot)
        if "real" in parts:
            after += real.run(Path(scratch), options.data)
        if "speed" in parts:
            after += speed.run(Path(scratch), options.peer, options.seed, options.many)
    print("", *after, sep="\n")


main()
