"""Simulated slates of five products and rigs. References come from three paint batches, and the rest from twelve."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure

from acquisition.files import write_image
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from grading.accuracy import Rate
from inspection.inspector import inspect
from inspection.teach import teach
from tests.benchmarks.inspection.table import GROUPS, group_scores, header, row, show, with_limit
from tests.inspection.scenes import outlined, setup_for

PRODUCTS = [name for name in SCENES if not name.startswith("small")]
SHARP = ("no_paint", "droplet", "debris", "template_mark", "incomplete_slate")
SPECKS_MM2 = (0.1, 0.15, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2)


@dataclass(frozen=True)
class Result:
    product: str
    kind: str | None
    area_mm2: float
    score: float
    is_found: bool
    overlap: float
    area_error: float
    groups: np.ndarray | None


def write_references(folder, scene, seed, count=30, suffix=".tif"):
    folder.mkdir(parents=True)
    paths = [folder / f"{number:04}{suffix}" for number in range(count)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: write_image(paths[n], render(scene, (*seed, n), batch=1 + n % 3).image), range(count)))
    return paths


def graded(product, recipe, seed, **wanted):
    sample = render(SCENES[product], seed, batch=seed[-1] // 10 % 12, **wanted)
    inspection, truth = inspect(sample.image, recipe), sample.truth
    score = np.inf if inspection.score is None else inspection.score
    # A find counts only where an outline lies on the defect, so one that covers the whole slate does not.
    local = [defect for defect in inspection.defects if defect.area_mm2 < 20_000]
    found = outlined(replace(inspection, defects=local), sample.mask.shape)
    both = np.count_nonzero(found & sample.mask)
    result = Result(
        product,
        truth.defect,
        truth.area_mm2,
        score,
        both > 0,
        both / max(np.count_nonzero(found | sample.mask), 1),
        sum(defect.area_mm2 for defect in local) / (truth.area_mm2 or 1) - 1,
        group_scores(sample.image, recipe) if truth.defect and inspection.score else None,
    )
    if "area_mm2" not in wanted and (not result.is_found if truth.defect else score > 1):
        what = f"{truth.defect} of {truth.area_mm2:.1f} mm², contrast {truth.contrast:.2f}" if truth.defect else "good"
        print(
            f"wrong: {product} {seed}: {what}: {score:.2f} {inspection.cause or inspection.defects[:1]}"[:240],
            file=sys.stderr,
        )
    return result


def run(scratch, slates, seed, plot):
    results, specks, stated = [], [], []
    with ThreadPoolExecutor(2) as pool:
        for number, product in enumerate(PRODUCTS):
            scene = SCENES[product]
            paths = write_references(scratch / product / "good", scene, (seed, number, 0))
            recipe = teach(paths, scratch / product / "recipe", setup_for(scene)).recipe
            stated.append(recipe.false_rejects[1])
            share = range(slates // len(PRODUCTS))
            jobs = [pool.submit(graded, product, recipe, (seed, number, 1, n)) for n in share]
            jobs += [
                pool.submit(graded, product, recipe, (seed, number, 2, n), defect=DEFECT_KINDS[n % 10]) for n in share
            ]
            results += [job.result() for job in jobs]
            if plot:
                sizes = enumerate(np.repeat(SPECKS_MM2, 4))
                jobs = [
                    pool.submit(
                        graded,
                        product,
                        recipe,
                        (seed, number, 3, n),
                        defect=("debris", "no_paint")[n % 2],
                        area_mm2=size,
                        place="face",
                    )
                    for n, size in sizes
                ]
                specks.append([job.result().is_found for job in jobs])
    good, bad = [one for one in results if not one.kind], [one for one in results if one.kind]
    show(
        "Simulated defective slates missed",
        with_limit(Rate(sum(not one.is_found for one in bad), len(bad))),
        "1 of 1,000",
    )
    rejected = Rate(sum(one.score > 1 for one in good), len(good))
    show(
        "Simulated good slates rejected",
        f"{with_limit(rejected)}; `teach` said up to {np.mean(stated):.1%}",
        "5 of 1,000",
    )
    sharp = [one for one in bad if one.kind in SHARP and one.area_mm2 >= 5]
    overlap, errors = np.median([one.overlap for one in sharp]), np.abs([one.area_error for one in sharp])
    outlines = (
        f"median IoU {overlap:.2f}; median area error {np.median(errors):.0%}, {np.mean(errors <= 0.2):.0%} within 20 %"
    )
    show(f"Outlines of {len(sharp)} sharp defects of 5 mm² and more", outlines, "0.75; 20 %")
    if plot:
        draw(bad, np.reshape(specks, (len(PRODUCTS), len(SPECKS_MM2), -1)).mean(axis=(0, 2)), plot)

    lines = header("Product", "Missed", "Rejected")
    for product in PRODUCTS:
        missed = sum(not one.is_found for one in bad if one.product == product)
        lines.append(row(product, missed, sum(one.score > 1 for one in good if one.product == product)))
    over = np.array([one.groups > 1 for one in bad if one.groups is not None and one.kind != "incomplete_slate"])
    lines += header(f"Of {len(over)} surface defects", "Over the limit", "Found by nothing else")
    return lines + [
        row(group, over[:, n].sum(), (over[:, n] & (over.sum(axis=1) == 1)).sum()) for n, group in enumerate(GROUPS)
    ]


def draw(bad, specks_found, path):
    figure = Figure((12, 7.5), layout="constrained")
    panels = figure.subplots(3, 4).ravel()
    for panel, kind in zip(panels, DEFECT_KINDS, strict=False):
        for is_found, style in (
            (True, {"s": 9, "color": "#35618f", "alpha": 0.7}),
            (False, {"marker": "x", "color": "#c0281e"}),
        ):
            some = [one for one in bad if one.kind == kind and one.is_found == is_found]
            panel.scatter([one.area_mm2 for one in some], [one.score for one in some], **style)
        panel.axhline(1, color="black", linewidth=0.8)
        panel.set(
            title=kind.replace("_", " "), xscale="log", yscale="log", xlim=(0.7, 1300), ylim=(0.6, 50), ylabel="score"
        )
        panel.set_yticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
        panel.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1000"])
    panels[10].plot(SPECKS_MM2, 100 * specks_found, "o-", color="#35618f")
    panels[10].set(title="specks around the 0.5 mm² limit", xscale="log", ylabel="found, %")
    panels[10].set_xticks([0.1, 0.25, 0.5, 1, 2], ["0.1", "0.25", "0.5", "1", "2"])
    for panel in panels[:11]:
        panel.set_xlabel("area, mm²")
        panel.minorticks_off()
    panels[11].axis("off")
    panels[11].text(
        0, 0.5, "Simulated slates.\nA slate fails over the line.\nA red cross is a miss.", va="center", size=12
    )
    figure.savefig(path, dpi=90)
