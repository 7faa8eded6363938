"""Training a recipe's defect kinds from labelled slates."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.errors import AcquisitionError
from grading.accuracy import Rate
from grading.kinds import UNKNOWN, predict_held_out
from inspection.errors import UserError
from inspection.inspector import inspect
from inspection.kinds import describe_example, learn_kinds
from inspection.recipe import Recipe, pixel_digest
from inspection.records.selection import Selection
from inspection.reports.choosing import Records
from inspection.reports.labelled import Labelled
from inspection.reports.regrading import RecipeRef, read_any
from inspection.reports.station_labels import labelled_slates
from inspection.reports.truth import defect_meant, true_mask
from inspection.reports.workers import HERE, Progress, Workers

FEWEST_EXAMPLES = 5
MOST_EXAMPLES = 100
"""Of one kind; the last are taken. More would grow the recipe and slow each verdict, for little gain."""


@dataclass(frozen=True)
class Training:
    """A trained classifier, and what it was trained from."""

    arrays: dict[str, np.ndarray]
    """For `revise(kinds=...)`."""
    examples: dict[str, int]
    left_out: dict[str, int]
    """Kinds with too few usable examples, and how many they had."""
    unusable: dict[str, str]
    """Slates that gave no example, and why."""
    right: Rate
    """Examples named rightly by a classifier trained without them."""


@dataclass(frozen=True)
class _Example:
    kind: str
    digest: str
    features: np.ndarray


def train_from_station(
    data: Path, recipe: Recipe, progress: Progress | None = None, workers: Workers = HERE
) -> Training:
    """Train from the kinds that operators have named. Raises UserError."""
    with Records.of(data).snapshot() as connection:
        slates = list(labelled_slates(connection, data, Selection()))
    return train_kinds(slates, recipe, progress, workers)


def train_kinds(
    slates: Sequence[Labelled], recipe: Recipe, progress: Progress | None = None, workers: Workers = HERE
) -> Training:
    """Train from defects as this recipe outlines them, since those are what it will be asked to name."""
    named, room = [], Counter[str]()
    for slate in reversed(slates):
        if slate.defective and slate.kind not in ("", UNKNOWN) and room[slate.kind] < MOST_EXAMPLES:
            room[slate.kind] += 1
            named.append(slate)
    found: dict[str, _Example] = {}
    unusable = {}
    results = workers.for_only(len(named)).map(functools.partial(_example, RecipeRef.to(recipe)), named)
    for done, (slate, result) in enumerate(zip(named, results, strict=True), start=1):
        if isinstance(result, str):
            unusable[slate.name] = result
        elif found.setdefault(result.digest, result) is not result:
            unusable[slate.name] = "it is a copy of another image"
        if progress:
            progress(done, len(named))
    return _train(list(found.values()), sorted(room), unusable)


def _example(recipe: RecipeRef, slate: Labelled) -> _Example | str:
    """The labelled defect's features, or why there are none."""
    try:
        image = read_any(slate.path)
        truth = true_mask(slate, image.pixels.shape)
    except AcquisitionError as error:
        return str(error)
    inspection = inspect(image, recipe.load())
    defect = defect_meant(slate, inspection, truth, image.pixels.shape)
    if defect is None:
        return inspection.cause or "the recipe outlines no defect at the labelled place"
    return _Example(slate.kind, pixel_digest(image), describe_example(image, inspection, defect))


def _train(examples: Sequence[_Example], kinds: Sequence[str], unusable: dict[str, str]) -> Training:
    counts = Counter(example.kind for example in examples)
    kept = {kind: counts[kind] for kind in kinds if counts[kind] >= FEWEST_EXAMPLES}
    if len(kept) < 2:
        there = ", ".join(f"{kind} has {counts[kind]}" for kind in kinds) or "no label names a kind"
        raise UserError(f"training needs two kinds with {FEWEST_EXAMPLES} defects each that the recipe finds; {there}")
    used = [example for example in examples if example.kind in kept]
    features, names = np.array([example.features for example in used]), [example.kind for example in used]
    right = sum(said == name for said, name in zip(predict_held_out(features, names), names, strict=True))
    # The digests let the accuracy report keep these slates out of the confusion matrix.
    arrays = learn_kinds(features, names) | {"digests": np.array([example.digest for example in used])}
    left_out = {kind: counts[kind] for kind in kinds if kind not in kept}
    return Training(arrays, kept, left_out, unusable, Rate(right, len(used)))
