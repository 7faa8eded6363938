"""Accuracy and speed of `segment` and `grow`, as published and by default, as Markdown tables.

DATA holds `mosaics/small`, `mosaics/prague`, `regions` and `ciede2000.csv`.
"""

import argparse
import csv
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import graph
from skimage.segmentation import slic

from acquisition.files import read_image
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from inspection.vision import ctex
from inspection.vision.ctex.general import Options, segment_picture
from inspection.vision.errors import PictureError
from inspection.vision.growing import grow
from inspection.vision.growing.box import Box, connected_to
from inspection.vision.growing.colour import ciede2000
from inspection.vision.growing.multistep import grow_in_steps
from tests.inspection.vision.ctex.pictures import dice, largest_square, lesion, mosaic, with_noise, wrong_share

SEED = 2027  # Not one that any setting was chosen on.


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def median_ms(work, repeats=5):
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{1000 * np.median(times):.{0 if min(times) > 0.01 else 1}f} ms"


def read_mosaics(folder):
    found = []
    for path in sorted(folder.glob("*_labels.png")):
        truth = np.unique(read_image(path).pixels, return_inverse=True)[1]
        found.append((read_image(path.with_name(path.name.replace("_labels", ""))).pixels, truth))
    return found


def read_regions(folder):
    found = []
    for entry in csv.DictReader((folder / "boxes.csv").read_text("utf-8-sig").splitlines()):
        path, box = folder / entry["image"], Box(*(int(entry[name]) for name in Box._fields))
        found.append((read_image(path).pixels, box, read_image(folder / f"{path.stem}_mask.png").pixels > 0))
    return found


def mosaic_error(mosaics, counted=True, **options):
    errors = [
        wrong_share(
            segment_picture(picture, Options(int(truth.max()) + 1 if counted else None, **options)).labels, truth
        )
        for picture, truth in mosaics
    ]
    return f"{100 * np.mean(errors):.2f} %"


def slic_and_merge(picture):
    def absorb(regions, source, target):
        kept, gone = regions.nodes[target], regions.nodes[source]
        kept["total color"] += gone["total color"]
        kept["pixel count"] += gone["pixel count"]
        kept["mean color"] = kept["total color"] / kept["pixel count"]

    def weigh(regions, source, target, other):
        return {"weight": np.linalg.norm(regions.nodes[target]["mean color"] - regions.nodes[other]["mean color"])}

    patches = slic(picture, n_segments=400, compactness=30)
    return graph.merge_hierarchical(patches, graph.rag_mean_color(picture, patches), 35, False, True, absorb, weigh)


def grab_cut(picture, box):
    """The box is sure foreground, and all else probable background: the box says no more than that."""
    cv2.setRNGSeed(0)
    marks = np.full(picture.shape[:2], cv2.GC_PR_BGD, np.uint8)
    marks[box.slices] = cv2.GC_FGD
    cv2.grabCut(picture, marks, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return connected_to(marks % 2 == 1, marks == cv2.GC_FGD)


def with_all_colours(picture, box):
    inside = np.zeros(picture.shape[:2], bool)
    inside[box.slices] = True
    return connected_to(grow_in_steps(picture, inside, box.side_px, any_colour=False) | inside, inside)


def segment_table(data, most):
    random = np.random.default_rng(SEED)
    small, prague = read_mosaics(data / "mosaics/small")[:most], read_mosaics(data / "mosaics/prague")
    noisy = [(with_noise(random, picture, 20), truth) for picture, truth in small]
    textures = [largest_square(picture, truth == region) for picture, truth in prague for region in np.unique(truth)]
    fresh = [mosaic(random, textures, 512, 3 + number % 10) for number in range(min(most, 20))]
    heading("Wrong pixels", "Target", "As published", "Default")
    for name, target, mosaics, options in [
        ("Small mosaics", "1.1 %", small, {}),
        ("with EM", "", small, {"colour": "em"}),
        ("colour alone", "2.97 %", small, {"cues": "colour"}),
        ("texture alone", "11.15 %", small, {"cues": "texture"}),
        ("number of regions not given", "", small, {"counted": False}),
        ("noise of 20 grey levels", "2.25 %", noisy, {}),
        ("that noise, no diffusion", "", noisy, {"diffusion": False}),
        ("Prague mosaics", "10 %", prague[:most], {}),
        (f"{len(fresh)} fresh mosaics, 3 to 12 regions", "", fresh, {}),
    ]:
        row(name, target, mosaic_error(mosaics, published=True, **options), mosaic_error(mosaics, **options))
    lesions, scores = [lesion(random) for _ in range(min(most, 40))], []
    for published in (True, False):
        results = [
            (segment_picture(picture, Options(2, published=published)).labels, blob) for picture, blob in lesions
        ]
        scores.append(np.mean([max(dice(labels == 0, blob), dice(labels == 1, blob)) for labels, blob in results]))
    row(f"Dice on {len(lesions)} drawn lesions", "0.8 on real ones", *(f"{score:.3f}" for score in scores))


def grow_table(data, most):
    photographs = read_regions(data / "regions")[:most]
    heading(f"{len(photographs)} photographs", "Recall", "Precision", "F-measure")
    row("Target", "0.757", "0.812", "over GrabCut's")
    for name, method in [
        ("Default", grow),
        ("As published, eq. 6 for any colour", partial(grow, published=True)),
        ("As published, eq. 6 for all colours", with_all_colours),
        ("OpenCV's GrabCut", grab_cut),
    ]:
        masks = [(method(picture, box), truth) for picture, box, truth in photographs]
        scores = [((mask & truth).sum() / truth.sum(), truth[mask].mean(), dice(mask, truth)) for mask, truth in masks]
        row(name, *(f"{score:.3f}" for score in np.mean(scores, axis=0)))
    pairs = np.loadtxt(data / "ciede2000.csv", delimiter=",", skiprows=1)
    right = np.abs(ciede2000(pairs[:, :3], pairs[:, 3:6]).diagonal() - pairs[:, 6]) <= 5e-5
    print(f"\nCIEDE2000: {right.sum()} of {len(pairs)} pairs agree to 4 decimals.")


def defect_and_box(kind, seed):
    sample = render(SCENES["default"], seed, defect=kind)
    truth = sample.mask > 0
    tight = Box(*cv2.boundingRect(truth.view(np.uint8)))
    return sample.image.pixels, tight.widened(3 + tight.side_px // 4, truth.shape), truth


def around_table(data, most):
    heading("`--around`, simulated defects", "Mean Dice")
    for number, kind in enumerate(DEFECT_KINDS):
        scores = []
        for repeat in range(min(most, 5)):
            pixels, box, truth = defect_and_box(kind, SEED + 10 * repeat + number)
            try:
                scores.append(dice(grow(pixels, box, around=True), truth))
            except PictureError:
                scores.append(0)
        row(kind.replace("_", " "), f"{np.mean(scores):.2f}")


def speed_table(data, most):
    picture, truth = read_mosaics(data / "mosaics/prague")[-1]
    photograph, box, _ = read_regions(data / "regions")[0]
    slate, around, _ = defect_and_box("no_paint", SEED)
    inside = (around.x + around.width // 2 - 2, around.y + around.height // 2 - 2, 4, 4)
    regions = int(truth.max()) + 1
    heading("Median time, in process", "Target", "Measured")
    for name, target, work in [
        ("`segment`, 512 x 512, K-means", "100 ms", partial(segment_picture, picture, Options(regions))),
        ("with EM", "300 ms", partial(segment_picture, picture, Options(regions, colour="em"))),
        ("number of regions not given", "100 ms", partial(segment_picture, picture)),
        ("as published", "", partial(segment_picture, picture, Options(regions, published=True))),
        ("scikit-image's SLIC with region merging", "", partial(slic_and_merge, picture)),
        ("`grow`, 481 x 321", "300 ms", partial(grow, photograph, box)),
        ("as published", "", partial(grow, photograph, box, published=True)),
        ("around a defect on a full slate", "300 ms", partial(grow, slate, around, around=True)),
        ("from inside that defect", "300 ms", partial(grow, slate, inside)),
        *line_stages(),
    ]:
        row(name, target, median_ms(work, min(most, 5)))


def line_stages():
    planes = np.random.default_rng(SEED).normal(128, 12, (3, 2600, 1300)).astype(np.uint8)
    planes[0, 1016:1030, 616:630] = 40
    edges, smooth = ctex.contrast_edges(planes[0]), ctex.diffuse(planes, 30, 2)
    palette = ctex.learn_palette(smooth.reshape(3, -1).T)
    features = ctex.Features(ctex.lbp_contrast(planes[0], edges), ctex.label_colours(smooth, palette))
    suspects, crop = np.zeros(planes.shape[1:], np.int32), np.s_[1000:1048, 600:648]
    suspects[1022:1025, 622:625] = 1
    return [
        ("The line, 1300 x 2600: LBP/C", "", partial(ctex.lbp_contrast, planes[0], edges, features.texture)),
        ("diffusion, 3 planes, 2 steps", "", partial(ctex.diffuse, planes, 30, 2, smooth)),
        ("colour labels", "", partial(ctex.label_colours, smooth, palette, features.colour)),
        ("texture histograms", "", partial(ctex.block_histograms, features.texture, 40, 16, ctex.uniform_folding())),
        ("segmenting all of it, one seed", "", partial(ctex.segment, features, None, suspects)),
        ("segmenting 48 x 48 of it", "", partial(ctex.segment, features.crop(*crop), None, suspects[crop])),
    ]


def main():
    tables = {"segment": segment_table, "grow": grow_table, "around": around_table, "speed": speed_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--pictures", type=int, default=100, help="use at most this many from each set")
    parser.add_argument("--only", choices=tables, help="print one table")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else tables:
        tables[name](arguments.data, arguments.pictures)


if __name__ == "__main__":
    main()
