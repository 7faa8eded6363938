"""The whole `replay` command, start-up included, against a warm loop that only decodes and inspects.

.venv/bin/python -m tests.benchmarks.replay RECIPE IMAGES [--slates 1200] [--different 24]

A few different images are archived, and linked as many slates. Both sides use a process a core, with one thread and
the lowest priority.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy.orm import Session

from acquisition.files import find_images, read_image
from inspection.inspector import inspect, warm_up
from inspection.line.background import become_worker
from inspection.recipe import load_recipe
from inspection.records.archive import image_path, load_image, save_image
from inspection.records.database import open_station
from inspection.records.revisions import keep_revision
from tests.benchmarks.commands import timed
from tests.inspection.records.rows import to_row


def archive(data, recipe, paths, slates):
    engine = open_station(data, create=True)
    keep_revision(data, recipe)
    results = []
    with Session(engine) as session, session.begin():
        for index in range(slates):
            number, original = index + 1, index % len(paths)
            if index == original:
                image = read_image(paths[index])
                save_image(data, number, image)
                results.append(inspect(image, recipe))
            else:
                image_path(data, number).parent.mkdir(exist_ok=True)
                image_path(data, number).hardlink_to(image_path(data, original + 1))
            columns = {"station": "bench", "slate_number": number, "revision": recipe.revision, "archive": "kept"}
            session.add(to_row(results[original], **columns))
    engine.dispose()


def bare_cost(folder, data, numbers):
    """Seconds a slate in one process, by the clock and of the processor."""
    recipe = load_recipe(folder)
    warm_up(recipe)
    started = np.array([time.perf_counter(), time.process_time()])
    for number in numbers:
        inspect(load_image(data, number), recipe)
    return ([time.perf_counter(), time.process_time()] - started) / len(numbers)


def children_cpu_s():
    return os.times().children_user + os.times().children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--slates", type=int, default=1200)
    parser.add_argument("--different", type=int, default=24)
    options = parser.parse_args()
    paths = find_images([options.images])
    paths = paths[:: max(len(paths) // options.different, 1)][: options.different]
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        archive(data, load_recipe(options.recipe), paths, options.slates)
        rounds = range(1, min(options.slates, 4 * len(paths)) + 1)
        with multiprocessing.get_context("spawn").Pool(cores, become_worker) as pool:
            costs = np.array(pool.starmap(bare_cost, [(options.recipe, data, rounds)] * cores, chunksize=1))
        before_s = children_cpu_s()
        summary, seconds, peak_mb = timed("replay", "--data", data, "--state", scratch)
    slates, bare, bare_cpu_s = summary["replayed"], (1 / costs[:, 0]).sum(), costs[:, 1].mean()
    rate, cpu_s = slates / seconds, (children_cpu_s() - before_s) / slates
    print(f"decoding and inspecting alone: {bare:.1f} slates a second on {cores} cores")
    print(f"replay of {slates:,}: {rate:.1f} a second, {rate / bare:.0%} of that")
    print(f"largest process: {peak_mb:.0f} MB")
    print(f"processor time a slate: {1000 * bare_cpu_s:.1f} ms against {1000 * cpu_s:.1f} ms, {bare_cpu_s / cpu_s:.0%}")
    print(f"changed: {summary['changed']}; different in detail: {summary['different']}")


if __name__ == "__main__":
    main()
