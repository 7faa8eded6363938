"""Time and memory, in process and as whole commands, on the default simulated product."""

import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from unittest import mock

import numpy as np

from acquisition.files import write_image
from acquisition.image import Image
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from inspection import examine, inspector
from inspection.inspector import inspect, warm_up
from inspection.recipe import load_recipe
from tests.benchmarks.commands import run_command, timed
from tests.benchmarks.inspection.simulated import write_references
from tests.benchmarks.inspection.table import header, row, show

SCENE = SCENES["default"]
STAGES = {
    "Locate": (examine, ["locate"]),
    "Flatten": (examine, ["flatten"]),
    "Holes and dust": (examine, ["match_holes", "blank_holes", "subdue_dust", "fill_gaps"]),
    "Evidence, with CTex's features and distributions": (examine, ["measure"]),
    "Compare with the references": (inspector, ["compare"]),
    "Segment by CTex": (inspector, ["outline_defects"]),
    "Judge": (inspector, ["judge"]),
}


def taught(folder, scene, seed, count, suffix):
    write_references(folder / "good", scene, (seed, 9), count, suffix)
    scale = scene.rig.mm_per_pixel[0]
    _, seconds, peak_mb = run_command("teach", folder / "good", "--out", folder / "recipe", "--mm-per-pixel", scale)
    shutil.rmtree(folder / "good")
    return load_recipe(folder / "recipe"), seconds, peak_mb


def covered(seed):
    """A slate with some 300 marks of all sizes."""
    rng, pixels = np.random.default_rng(seed), render(SCENE, seed, skew_deg=3, across=0).image.pixels.copy()
    for y, x, side in zip(
        rng.integers(200, 2500, 300), rng.integers(450, 1500, 300), np.geomspace(4, 60, 300), strict=True
    ):
        box = np.s_[y : y + int(side), x : x + int(side)]
        pixels[box] = pixels[box] * rng.choice([0.5, 0.8, 1.4])
    return Image(pixels, 8)


def stage_ms(images, recipe):
    spent = defaultdict(lambda: np.zeros(len(images)))

    def clocked(stage, function):
        def call(*arguments):
            started = time.perf_counter()
            result = function(*arguments)
            spent[stage][number] += 1000 * (time.perf_counter() - started)
            return result

        return call

    with ExitStack() as patches:
        for stage, (module, names) in STAGES.items():
            for name in names:
                patches.enter_context(mock.patch.object(module, name, clocked(stage, getattr(module, name))))
        for number, image in enumerate(images):
            spent["All"][number] = inspect(image, recipe).ms
    return {stage: np.median(spent[stage]) for stage in (*STAGES, "All")}


def peer_ms(command):
    return float(subprocess.run(command, shell=True, capture_output=True, text=True, check=True).stdout.split()[-1])


def run(scratch, peer, seed, many):
    recipe, teach_s, teach_mb = taught(scratch / "usual", SCENE, seed, 30, ".png")
    warm_up(recipe)
    good = [render(SCENE, (seed, 8, n)).image for n in range(50)]
    bad = [render(SCENE, (seed, 7, n), defect=DEFECT_KINDS[n % 10]).image for n in range(50)]
    mixed = [image for pair in zip(good, bad, strict=True) for image in pair]
    tiles = [peer_ms(peer)] if peer else []
    times = [inspect(image, recipe).ms for image in mixed * 3]
    worst = np.median([inspect(covered(n), recipe).ms for n in range(9)])
    stages = stage_ms(good, recipe), stage_ms(bad, recipe)
    tiles += [peer_ms(peer)] if peer else []

    def in_tiles(ms):
        return f"{ms:.1f} ms" + (f", {ms / np.mean(tiles):.2f} tiles" if tiles else "")

    show(
        "The peer's one tile, before and after", " and ".join(f"{ms} ms" for ms in tiles) or "the peer was not run", ""
    )
    show("Median `inspect` of a colour frame, half of them defective", in_tiles(np.median(times)), "1 tile")
    show("99th percentile", in_tiles(np.quantile(times, 0.99)), "3 tiles")
    show("A slate covered in defects", in_tiles(worst), "6 tiles")
    show("`teach` from 30 colour PNG files", f"{teach_s:.1f} s, {teach_mb:.0f} MB", "30 s, 2 GB")
    _, many_s, many_mb = taught(scratch / "many", SCENE, seed, many, ".tif")
    shutil.rmtree(scratch / "many")
    show(f"`teach` from {many} TIFF files", f"{many_s:.1f} s, {many_mb:.0f} MB", "no more memory")
    write_image(scratch / "one.png", bad[0])
    _, grade_s, grade_mb = [timed("grade", recipe.folder, scratch / "one.png") for _ in range(2)][-1]
    show("`grade` of one file, whole process", f"{grade_s:.2f} s, {grade_mb:.0f} MB", "2 s")

    wider = np.sqrt(10)
    product = replace(SCENE.product, size_mm=tuple(wider * side for side in SCENE.product.size_mm))
    rig = replace(SCENE.rig, columns=round(wider * SCENE.rig.columns), rows=round(wider * SCENE.rig.rows))
    large = replace(SCENE, product=product, rig=rig)
    large_recipe, _, _ = taught(scratch / "large", large, seed, 12, ".tif")
    images = [render(large, (seed, 6, n)).image for n in range(3)]
    large_ms = np.median([inspect(image, large_recipe).ms for image in images * 3])
    write_image(scratch / "large.png", images[0])
    _, _, large_mb = timed("grade", large_recipe.folder, scratch / "large.png")
    ratios = f"{large_ms / stages[0]['All']:.1f} times the time, {large_mb / grade_mb:.1f} times the memory"
    show("A frame with 10 times the pixels", ratios, "12 times")

    lines = header("Median ms", "Good slate", "Defective slate")
    return lines + [row(stage, *(f"{one[stage]:.1f}" for one in stages)) for stage in stages[0]]
