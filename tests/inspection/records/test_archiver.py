import threading

import numpy as np
import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session

from acquisition.image import Image
from inspection.records import archiver as module
from inspection.records.archiver import Archiver, ArchiveSettings
from inspection.records.models import InspectionRow, LabelRow

# Noise does not compress, so each file is a little over 10 kB.
IMAGE = Image(np.random.default_rng(0).integers(0, 256, (100, 100), np.uint8), 8)


@pytest.fixture
def archive(tmp_path, station, ledger):
    """Archives slates in one run of an archiver, and returns every slate's state and the causes of any drops."""

    def run(numbers, labelled=(), before_close=lambda: None, **settings):
        with Session(station) as session, session.begin():
            for number in numbers:
                labels = [LabelRow(verdict="fail", who="me")] if number in labelled else []
                row = InspectionRow(station="a", slate_number=number, verdict="fail", archive="queued", labels=labels)
                session.add(row)
        causes = []
        archiver = Archiver(tmp_path, ArchiveSettings(**{"keep_free_gb": 0} | settings), station, ledger, causes.append)
        for number in numbers:
            archiver.offer(number, IMAGE)
        before_close()
        archiver.close()
        ledger.flush()
        with station.connect() as connection:
            rows = connection.execute(select(InspectionRow).order_by(InspectionRow.id)).all()
        files = {int(path.stem): path.stat().st_size for path in tmp_path.rglob("*.slate")}
        assert files == {row.slate_number: row.archive_bytes for row in rows if row.archive == "kept"}
        assert (archiver.used_bytes, archiver.dropped) == (sum(files.values()), len(causes))
        return [row.archive for row in rows], causes

    return run


def test_the_quota_drops_the_oldest_but_never_a_labelled_slate_across_restarts(archive):
    assert archive([1, 2, 3, 4], labelled=[1], quota_gb=35e-6) == (["kept", "expired", "kept", "kept"], [])
    assert archive([5], quota_gb=35e-6) == (["kept", "expired", "expired", "kept", "kept"], [])


def test_a_quota_full_of_labelled_slates_takes_no_more(archive):
    states, causes = archive([1, 2, 3], labelled=[1, 2], quota_gb=25e-6)
    assert states == ["kept", "kept", "dropped"]
    assert "labelled" in causes[0]


def test_it_leaves_disk_for_the_records_without_wiping_the_archive(archive):
    archive([1, 2, 3, 4])
    states, causes = archive([5], keep_free_gb=1e9)
    assert states == ["expired", "expired", "kept", "kept", "dropped"]
    assert "GB free" in causes[0]


def test_a_storm_drops_images_and_does_not_wait_for_the_disk(archive, monkeypatch):
    disk_answers, save_image = threading.Event(), module.save_image
    monkeypatch.setattr(module, "save_image", lambda *arguments: disk_answers.wait() and save_image(*arguments))
    states, causes = archive([1, 2, 3, 4], before_close=disk_answers.set, queue_mb=0.02)
    assert states == ["kept", "kept", "dropped", "dropped"]
    assert "faster than the disk" in causes[0]
