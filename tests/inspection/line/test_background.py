import os
import signal
import threading
import time

import pytest

from inspection.errors import UserError
from inspection.line.background import run_in_background


def report(progress):
    progress(1, 2)
    return os.getpid(), os.getpriority(os.PRIO_PROCESS, 0)


def refuse():
    raise UserError("too few")


def wait(progress):
    progress(os.getpid(), 0)
    time.sleep(600)


def test_work_runs_elsewhere_at_the_lowest_priority_and_reports_progress():
    steps = []
    pid, niceness = run_in_background(report, progress=lambda *step: steps.append(step))
    assert (pid != os.getpid(), niceness, steps) == (True, 19, [(1, 2)])


def test_a_refusal_comes_back_in_its_own_words():
    with pytest.raises(UserError, match=r"^too few$"):
        run_in_background(refuse)


def test_work_can_be_stopped_and_its_death_is_noticed():
    stop = threading.Event()
    with pytest.raises(UserError, match="was stopped"):
        run_in_background(wait, progress=lambda *_: stop.set(), stop=stop)
    with pytest.raises(UserError, match="died"):
        run_in_background(wait, progress=lambda pid, _: os.kill(pid, signal.SIGKILL))
