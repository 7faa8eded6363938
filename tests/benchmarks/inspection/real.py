"""Real surfaces, taught and graded as whole frames."""

import numpy as np

from acquisition.files import find_images, read_image
from grading.accuracy import Rate, auroc
from inspection.inspector import inspect
from inspection.recipe import Setup
from inspection.teach import teach
from tests.benchmarks.inspection.table import GROUPS, group_scores, header, row, show, with_limit

TARGETS = {"kolektor": 0.97, "magnetic_tile": 0.935}


def scored(folder, out):
    """Whether each test picture is good, its score, and its score by each group of evidence."""
    recipe = teach(find_images([folder / "train"]), out, Setup(whole_frame=True)).recipe
    paths = find_images([folder / "test"])
    images = [read_image(path) for path in paths]
    scores = [inspect(image, recipe).score for image in images]
    groups = np.array([group_scores(image, recipe) for image in images])
    good = np.array([path.parent.name == "good" for path in paths])
    return good, np.array([np.inf if score is None else score for score in scores]), groups


def area(good, scores):
    return auroc(scores[good], scores[~good])


def with_interval(good, scores):
    """AUROC, with a 95 % bootstrap interval."""
    rng = np.random.default_rng(0)
    draws = [auroc(*(rng.choice(part, len(part)) for part in (scores[good], scores[~good]))) for _ in range(1000)]
    return "{:.3f} ({:.3f} to {:.3f})".format(area(good, scores), *np.quantile(draws, (0.025, 0.975)))


def errors(good, scores):
    rejected, missed = (
        Rate(int((scores[good] > 1).sum()), int(good.sum())),
        Rate(int((scores[~good] <= 1).sum()), int((~good).sum())),
    )
    return f"rejected {with_limit(rejected)}, missed {with_limit(missed)}"


def run(scratch, data):
    if data is None:
        show("Real surfaces", "not run: give --data", "")
        return []
    sets = {folder.name: scored(folder, scratch / folder.name) for folder in sorted((data / "surfaces").iterdir())}
    papers = [sets.pop(name) for name in list(sets) if name.startswith("paper_")]
    for name, (good, scores, _) in sets.items():
        show(f"Real `{name}`, AUROC", f"{with_interval(good, scores)}; {errors(good, scores)}", TARGETS.get(name, ""))
    good, scores, _ = map(np.concatenate, zip(*papers, strict=True))
    mean = np.mean([area(*paper[:2]) for paper in papers])
    show("Real `paper_*`, mean AUROC", f"{mean:.4f}; {errors(good, scores)}", "0.997; 2 % and 3 %")

    lines = header("AUROC alone / without", *sets, "paper")
    for index, group in enumerate(GROUPS):
        cells = []
        for some in (*([one] for one in sets.values()), papers):
            alone = np.mean([area(good, groups[:, index]) for good, _, groups in some])
            without = np.mean([area(good, np.delete(groups, index, axis=1).max(axis=1)) for good, _, groups in some])
            cells.append(f"{alone:.3f} / {without:.3f}")
        lines.append(row(group, *cells))
    return lines
