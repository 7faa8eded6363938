"""How often unseen simulated defects get their right kind, from a few examples of each.

.venv/bin/python -m tests.benchmarks.kinds [--product default] [--examples 20] [--unseen 20] [--seed 1]

It simulates, teaches, trains and scores with the product's own commands, in a temporary folder.
"""

import argparse
import tempfile
from pathlib import Path

from acquisition.simulator.dataset import write_set
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.scenes import SCENES
from inspection.recipe import Setup
from inspection.teach import teach
from tests.benchmarks.commands import timed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--product", choices=SCENES, default="default")
    parser.add_argument("--examples", type=int, default=20, help="of each kind, to train from")
    parser.add_argument("--unseen", type=int, default=20, help="of each kind, to score on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep the accuracy report, with its confusion matrix")
    options = parser.parse_args()
    scene, kinds = SCENES[options.product], len(DEFECT_KINDS)
    with tempfile.TemporaryDirectory() as folder:
        seen, unseen, recipe, named = (Path(folder, name) for name in ("seen", "unseen", "recipe", "named"))
        write_set(seen, scene, 2 * options.seed, references=30, good=0, defective=options.examples * kinds)
        write_set(unseen, scene, 2 * options.seed + 1, references=0, good=0, defective=options.unseen * kinds)
        setup = Setup(mm_per_pixel=scene.rig.mm_per_pixel, bits=scene.rig.bits)
        teach(sorted((seen / "train/good").iterdir()), recipe, setup)
        training, seconds, _ = timed("kinds", recipe, seen, "--out", named)
        summary, *_ = timed("report", "accuracy", named, unseen, "--out", options.out or Path(folder, "report.html"))
    print(f"{options.product}: trained on {sum(training['examples'].values())} defects in {seconds:.0f} s")
    print(f"found {summary['defective'] - summary['missed'] - summary['uninspected']} of {summary['defective']} unseen")
    right, judged = summary["kinds_right"], summary["kinds_judged"]
    print(f"named rightly: {right} of the {judged} found in place, {right / judged:.1%}; unknown counts as wrong")
    print(f"named rightly, of all unseen: {right / summary['defective']:.1%}")


if __name__ == "__main__":
    main()
