"""Soak the daemon: simulated slates through a GenTL producer, harvesters, the records and the archive to a PLC.

    python -m tests.benchmarks.soak WORK_DIR --slates 5000 --rate 4
    python -m tests.benchmarks.soak WORK_DIR --slates 300 --rate 1 --rejects 1 --teach

The camera and the PLC are played from this process, on the same cores, beside a PostgreSQL server of its own. WORK_DIR
keeps the taught recipe between runs. `holds` says which targets were met, and the exit status is 1 if any was not.
"""

import argparse
import json
import logging
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import func, select

from acquisition.files import find_images
from acquisition.simulator.dataset import write_set
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.render import empty_belt, render
from acquisition.simulator.scenes import SCENES
from inspection.errors import UserError
from inspection.line.background import run_in_background
from inspection.recipe import Setup, load_recipe
from inspection.records.database import open_plant
from inspection.records.models import InspectionRow
from inspection.teach import teach
from tests.acquisition.genicam.fake_camera import FakeCamera, build_producer
from tests.inspection.line.rig import Line
from tests.inspection.records.postgres import running_postgres

STRIP_ROWS = 128
POOL = 20
MOST_P99_MS, MOST_MB, MOST_GROWTH_MB = 300, 1000, 20


def teach_into(work, out, scene):
    teach(find_images([work / "set/train"]), out, Setup(mm_per_pixel=scene.rig.mm_per_pixel))


def taught(work, scene):
    if not (work / "set").exists():
        write_set(work / "set", scene, seed=8101, good=0, defective=0)
    if not (work / "recipe").exists():
        teach_into(work, work / "recipe", scene)
    return load_recipe(work / "recipe")


def render_pool(scene, rejects):
    """For each slate: its strips, with the gap that follows it, and which of them holds its last line."""
    gap = empty_belt(scene, 2 * STRIP_ROWS).pixels
    pool = []
    for number in range(POOL):
        defective = int((number + 1) * rejects) > int(number * rejects)
        sample = render(scene, (8102, number), defect=DEFECT_KINDS[number % 10] if defective else None)
        rows = np.vstack([sample.image.pixels, gap])
        strips = [rows[first : first + STRIP_ROWS] for first in range(0, len(rows) - STRIP_ROWS + 1, STRIP_ROWS)]
        pool.append((strips, int(sample.truth.corners_px[:, 1].max()) // STRIP_ROWS))
    return gap, pool


def run_belt(camera, gap, pool, slates, rate, last_lines_s):
    """Send strips on time, as a camera does: one that finds no buffer is lost."""
    camera.send(gap[:STRIP_ROWS])
    start_s = time.monotonic()
    for number in range(slates):
        strips, last = pool[number % len(pool)]
        for index, strip in enumerate(strips):
            time.sleep(max(0, start_s + (number + (index + 1) / len(strips)) / rate - time.monotonic()))
            if index == last:
                last_lines_s.append(time.monotonic())
            camera.send(strip, wait=False)


def keep_teaching(work, scene, stop, lessons):
    with suppress(UserError):
        while not stop.is_set():
            with tempfile.TemporaryDirectory(dir=work) as scratch:
                run_in_background(teach_into, work, Path(scratch, "recipe"), scene, stop=stop)
            lessons.append(1)


def sample_memory(pid, stop, samples_mb):
    """The daemon and its camera process together: resident, where pages that they share count twice, and private.

    Then what the teaching process adds, which is its private memory, since it loads the same libraries.
    """
    daemon = psutil.Process(pid)
    while not stop.wait(1):
        with suppress(psutil.NoSuchProcess):
            usage = [each.memory_info() for each in [daemon, *daemon.children(recursive=True)]]
            teachers = [each.memory_info() for each in psutil.Process().children() if each.nice() > daemon.nice()]
            teaching = sum(each.rss - each.shared for each in teachers)
            resident, shared = np.sum([(each.rss, each.shared) for each in usage], axis=0)
            samples_mb.append(np.array([resident, resident - shared, teaching]) / 1e6)


def count_forwarded(url):
    plant = open_plant(url)
    with plant.connect() as connection:
        count = connection.scalar(select(func.count()).select_from(InspectionRow))
    plant.dispose()
    return count


def targets_met(result, options):
    """Memory is compared from the second fifth on, since the first is warming up."""
    private_mb = result["private_mb_by_fifth"]
    return {
        "none_lost": options.slates == result["recorded"] == result["read_by_plc"] == result["forwarded"],
        "all_inspected": not result["causes"],
        "no_image_dropped": not result["archive"]["dropped"],
        "rate": result["slates_per_s"] >= 0.99 * options.rate,
        "rejects": result["told"]["fail"] == options.slates or options.rejects < 1,
        "p99": result["last_line_to_plc_ms"]["p99"] < MOST_P99_MS,
        "memory": result["peak_mb_with_teaching"] < MOST_MB,
        "no_growth": private_mb[-1] - max(private_mb[:2]) <= MOST_GROWTH_MB,
    }


def play_gate(line, belt, slates):
    """Poll as a PLC does, and return when each slate's verdict was first read."""
    read_s, give_up_s = {}, None
    while len(read_s) < slates and (give_up_s is None or time.monotonic() < give_up_s):
        for result in line.note(line.gate.read()).results:
            read_s.setdefault(result.slate_number, time.monotonic())
        if give_up_s is None and not belt.is_alive():
            give_up_s = time.monotonic() + 5
        time.sleep(0.01)
    return read_s


def soak(line, scene, work, options):
    gap, pool = render_pool(scene, options.rejects)
    line.spawn()
    stop, last_lines_s, memory_mb, lessons = threading.Event(), [], [], []
    belt = threading.Thread(target=run_belt, args=(line.camera, gap, pool, options.slates, options.rate, last_lines_s))
    helpers = [threading.Thread(target=sample_memory, args=(line.process.pid, stop, memory_mb))]
    helpers += [threading.Thread(target=keep_teaching, args=(work, scene, stop, lessons))] * options.teach
    for thread in (*helpers, belt):
        thread.start()
    try:
        read_s = play_gate(line, belt, options.slates)
    finally:
        stop.set()
        for thread in (*helpers, belt):
            thread.join()
    rows = line.finish(compare_counters=False)  # A loss is to be reported, not raised.
    latencies_ms = [
        1000 * (read_s[number] - sent_s) for number, sent_s in enumerate(last_lines_s, 1) if number in read_s
    ]
    return {
        "sent": options.slates,
        "slates_per_s": round((options.slates - 1) / (last_lines_s[-1] - last_lines_s[0]), 2),
        "recorded": len(rows),
        "read_by_plc": len(read_s),
        "forwarded": count_forwarded(line.values["plant"]["url"]),
        "told": Counter(row.told for row in rows),
        "causes": Counter(row.told_cause or row.cause for row in rows if row.told == "uninspected"),
        "archive": Counter(row.archive for row in rows),
        "last_line_to_plc_ms": percentiles(latencies_ms),
        "inspect_ms": percentiles([row.inspect_ms or 0 for row in rows]),
        "peak_mb": round(max(resident for resident, _, _ in memory_mb)),
        "peak_mb_with_teaching": round(max(resident + teaching for resident, _, teaching in memory_mb)),
        "private_mb_by_fifth": [round(np.median(part[:, 1])) for part in np.array_split(memory_mb, 5) if len(part)],
        "recipes_taught": len(lessons),
    }


def percentiles(values):
    return dict(zip(("p50", "p99", "max"), np.percentile(values, [50, 99, 100]).round().tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--slates", type=int, default=5000)
    parser.add_argument("--rate", type=float, default=4.0, help="slates a second")
    parser.add_argument("--rejects", type=float, default=0.1, help="the share of defective slates")
    parser.add_argument("--teach", action="store_true", help="teach recipes in the background all the while")
    parser.add_argument("--product", default="default", choices=[name for name in SCENES if SCENES[name].rig.bits == 8])
    options = parser.parse_args()
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # It complains until the daemon listens.
    scene, work = SCENES[options.product], options.work.absolute() / options.product
    recipe = taught(work, scene)
    with tempfile.TemporaryDirectory(dir=work) as name, running_postgres() as postgres:
        folder = Path(name)
        pixel_format = "RGB8" if scene.rig.channels == 3 else "Mono8"
        camera = FakeCamera(
            build_producer(folder), folder, width=scene.rig.columns, height=STRIP_ROWS, pixel_format=pixel_format
        )
        line = Line(folder, camera, recipe)
        line.values |= {"plc": {"port": 0}, "archive": {"quota_gb": 2}}  # The defaults, with a quota that is reached.
        line.values["plant"] = {"url": postgres.new_database()}
        try:
            result = soak(line, scene, work, options)
        finally:
            line.stop()
    holds = targets_met(result, options)
    print(json.dumps(result | {"holds": holds}, indent=2))
    sys.exit(0 if all(holds.values()) else 1)


if __name__ == "__main__":
    main()
