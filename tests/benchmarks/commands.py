"""Timing one of our commands as a whole process."""

import json
import subprocess
import sys
import time

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def run_command(*arguments):
    """Returns the lines that it printed, its seconds, and its largest process's peak in MB."""
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, "-m", "inspection.cli", *map(str, arguments)]
    started = time.perf_counter()
    *lines, peak_kb = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return lines, time.perf_counter() - started, int(peak_kb) / 1024


def timed(*arguments):
    """The same with --json, returning the last line as read."""
    lines, seconds, peak_mb = run_command(*arguments, "--json")
    return json.loads(lines[-1]), seconds, peak_mb
