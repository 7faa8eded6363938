"""A labelled set of simulated slates, laid out as the MVTec anomaly sets are."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.files import write_image
from acquisition.image import Image
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.render import render
from acquisition.simulator.scenes import Scene


def write_set(
    out: Path,
    scene: Scene,
    seed: int = 0,
    references: int = 30,
    good: int = 112,
    defective: int = 123,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write train/good, test/good, test/KIND and ground_truth/KIND into a new or empty folder.

    The defective slates take the ten kinds in turn. A slate depends on the seed and its own number, not on the
    counts. `progress` is called with the slates done and their total.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise AcquisitionError(f"{out}: is not an empty folder; name a new one")
    slates: list[tuple[str, int, int, str | None]] = [("train", 1, number, None) for number in range(references)]
    slates += [("test", 2, number, None) for number in range(good)]
    slates += [("test", 3, number, DEFECT_KINDS[number % len(DEFECT_KINDS)]) for number in range(defective)]

    def write(slate: tuple[str, int, int, str | None]) -> None:
        part, stream, number, kind = slate
        sample = render(scene, (seed, stream, number), defect=kind)
        _save(out / part / (kind or "good") / f"{number:04}.png", sample.image)
        if kind:
            _save(out / "ground_truth" / kind / f"{number:04}_mask.png", Image(sample.mask * np.uint8(255), 8))

    out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # Rendering and encoding release the GIL.
        for done, _ in enumerate(pool.map(write, slates), 1):
            if progress:
                progress(done, len(slates))


def _save(path: Path, image: Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, image)
