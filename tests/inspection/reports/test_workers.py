import os
import socket

import pytest

from inspection.errors import UserError
from inspection.reports import workers
from inspection.reports.workers import Workers


def test_processes_run_at_the_lowest_priority_and_draw_items_only_a_little_ahead():
    items = iter([0] * 1000)
    results = Workers(2).map(os.nice, items)
    assert next(results) == workers.LOWEST_PRIORITY
    results.close()
    assert len(list(items)) > 980


def test_a_process_that_dies_gets_one_line():
    with pytest.raises(UserError, match="a worker process died"):
        list(Workers(2).map(os._exit, [1]))


def test_a_scheduler_that_is_not_there_gets_one_line(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(UserError, match="no Dask scheduler answers"):
            list(Workers(scheduler=address).map(abs, [1]))
    with pytest.raises(UserError, match="is not an address"):
        list(Workers(scheduler="127.0.0.1").map(abs, [1]))


def test_an_encrypted_cluster_with_no_certificate_gets_one_line():
    with pytest.raises(UserError, match="needs a certificate"):
        next(Workers(scheduler="tls://127.0.0.1:1").map(abs, [1]))
