"""Time rendering, assembling, writing and reading a slate of each simulated product, on one core."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from acquisition.assembler import Assembler, measure_belt
from acquisition.files import read_image, write_image
from acquisition.simulator.conveyor import Conveyor
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES


def timed_ms(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return 1000 * (time.process_time() - start), result


def assembling_ms(scene, slates):
    conveyor, total_ms = Conveyor(scene, slates=slates, pool=2), 0
    conveyor.open()
    assembler = Assembler(measure_belt(conveyor.read(1).image))
    try:
        while True:
            total_ms += timed_ms(assembler.push, conveyor.read(1))[0]
    except EOFError:
        return total_ms / slates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slates", type=int, default=15)
    slates = parser.parse_args().slates
    print("| Product | Render, ms | Assemble, ms | Write PNG, ms | Read PNG, ms |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "slate.png"
        for name, scene in SCENES.items():
            image = render(scene, 0).image
            figures = (
                median(timed_ms(render, scene, seed)[0] for seed in range(slates)),
                assembling_ms(scene, slates),
                median(timed_ms(write_image, path, image)[0] for _ in range(3)),
                median(timed_ms(read_image, path)[0] for _ in range(3)),
            )
            print(f"| `{name}` | {' | '.join(f'{figure:.0f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
