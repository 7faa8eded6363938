import shutil

import numpy as np
import pytest
from sqlalchemy import select

from acquisition.files import read_image, write_image
from acquisition.image import Image
from grading.accuracy import Overlap, Rate
from grading.verdict import Defect, Inspection, Verdict
from inspection.errors import UserError
from inspection.recipe import load_recipe
from inspection.records.models import InspectionRow, LabelRow
from inspection.reports import accuracy_figures
from inspection.reports.labelled import Labelled
from inspection.reports.page import percent
from inspection.reports.page import score as score_words
from inspection.reports.scoring import Scored
from tests.inspection.reports.pages import HOSTILE, Page
from tests.inspection.reports.stations import GOOD, PATCHED, SPECKED, editing, slate

COUNTS = ("good", "defective", "missed", "false_rejects", "uninspected")


def save(root, number, kind, *, masked=False):
    sample = slate(number)
    for folder in ("test", "ground_truth"):
        (root / folder / kind).mkdir(parents=True, exist_ok=True)
    write_image(root / "test" / kind / f"{number}.png", sample.image)
    if masked:
        write_image(root / "ground_truth" / kind / f"{number}_mask.png", Image(sample.mask.astype(np.uint8)))


def label(data, verdict, numbers, **columns):
    with editing(data) as session:
        for row in session.scalars(select(InspectionRow).where(InspectionRow.slate_number.in_(numbers))).all():
            row.labels.append(LabelRow(verdict=verdict, who="ann", **columns))


def flag(data, column, numbers):
    with editing(data) as session:
        for row in session.scalars(select(InspectionRow).where(InspectionRow.slate_number.in_(numbers))):
            setattr(row, column, True)


def test_a_folder_with_a_miss_a_false_reject_a_broken_file_and_a_reference(recipe, run, tmp_path):
    for number, kind in {1: "good", 2: "good", 9: "good", 3: "lump"}.items():  # The last two labels are untrue.
        save(tmp_path, number, kind)
    for number, kind in {10: "no_paint", 11: "no_paint", 15: "debris"}.items():
        save(tmp_path, number, kind, masked=True)
    write_image(tmp_path / "ground_truth/debris/15_mask.png", Image(np.ones((4, 4), np.uint8)))
    (tmp_path / "test/lump/broken.png").write_bytes(b"\x89PNG")
    write_image(tmp_path / "test/good/taught.tif", read_image(recipe.references[0]))

    [summary] = run("report", "accuracy", recipe.folder, tmp_path, "--out", tmp_path / "a.html")
    assert [summary[key] for key in COUNTS] == [3, 5, 1, 1, 1]
    assert summary["references_left_out"] == ["good/taught.tif"]
    assert summary["kappa"] == pytest.approx(5 / 12)
    assert summary["outline_precision"] > 0.5
    assert summary["outline_recall"] > 0.5
    page = Page(tmp_path / "a.html")
    assert page.row("Good") == ["3", "1", "2", "66.67 %", "0"]
    assert page.row("Defective") == ["4", "3", "1", "75.00 %", "1"]
    assert page.row("Miss rate") == ["1 of 4", "25.00 %", "0.63 % to 80.59 %", "75.14 %"]
    assert page.row("0.8 (in force)")[::2] == ["1", "1"]
    assert page.row("50 to 200 mm²")[0] == "2 of 2"
    assert page.pictures[2:] == ["lump/3.png", "good/9.png", "good/9.png"]
    assert "15_mask.png: is 4 x 4 px" in page.text
    assert "same pixels: good/taught.tif" in page.text
    assert "cut short or damaged" in page.row("lump/broken.png")[1]


def test_a_label_file_of_one_class_with_hostile_words(recipe, run, tmp_path):
    save(tmp_path, 1, "good")
    shutil.copy(tmp_path / "test/good/1.png", tmp_path / "<i>.png")
    rows = f"File;Label;Kind;Note\ntest\\good\\1.png;NOK;{HOSTILE};{HOSTILE}\n<i>.png;NOK\n"
    (tmp_path / "labels.csv").write_text(rows, encoding="utf-8-sig")
    words = run("report", "accuracy", recipe.folder, tmp_path / "labels.csv", "--out", tmp_path / "a.html", words=True)
    assert "Missed: 2 of 2 defective" in words
    page = Page(tmp_path / "a.html")
    assert f"Note: {HOSTILE}" in page.text
    assert "their limits: test/good/1.png, <i>.png" in page.text
    assert (page.row("Defective")[0], page.row("Miss rate")[0]) == ("2", "1 of 1")
    assert "No good slate was inspected" in page.text


def test_only_random_passes_and_challenge_runs_estimate_the_lines_miss_rate(recorded, run, tmp_path):
    command = ("report", "accuracy", "--data", recorded, "--out", tmp_path / "a.html")
    with pytest.raises(UserError, match="no slate has a label"):
        run(*command)
    label(recorded, "fail", [1, 9, 10, 11, 12], x=100, y=100, width=20, height=20)
    label(recorded, "pass", [12])  # The later label holds.
    [summary] = run(*command)
    assert [summary[key] for key in COUNTS] == [1, 4, 1, 1, 0]
    assert summary["line_miss_rate"] is None
    assert "miss_rate" not in summary
    page = Page(tmp_path / "a.html")
    assert "No pass drawn at random has been reviewed" in page.text
    assert page.pictures[2:] == ["slate 1", "slate 1", "slate 12", "slate 12"]

    flag(recorded, "for_review", [2, 3, 4, 5, 6])
    label(recorded, "pass", [2, 3, 4])
    label(recorded, "fail", [5])
    flag(recorded, "challenge", [8, 19, 20])
    [summary] = run(*command)
    assert summary["random_passes"] == {"reviewed": 4, "defective": 1}
    assert summary["challenge"] == {"inspected": 3, "missed": 1}
    # A quarter of 8 passes, and three quarters of 10 fails, are defective.
    assert summary["line_miss_rate"]["value"] == pytest.approx(2 / (2 + 7.5))
    assert summary["line_false_reject_rate"]["value"] == pytest.approx(2.5 / (2.5 + 6))


def test_kinds_learnt_from_operators_name_new_defects(recorded, recipe, run, tmp_path):
    label(recorded, "fail", PATCHED, kind="No paint")
    label(recorded, "fail", GOOD[:1], kind="lump")
    with pytest.raises(UserError, match=r"needs two kinds.*lump has 0, no paint has 6"):
        run("kinds", recipe.folder, "--data", recorded, "--out", tmp_path / "named")
    label(recorded, "fail", SPECKED[:5], kind="debris", defect_rank=0)
    [training] = run("kinds", recipe.folder, "--data", recorded, "--out", tmp_path / "named")
    assert (training["examples"], training["left_out"]) == ({"debris": 5, "no paint": 6}, {"lump": 0})
    assert training["revision"] == load_recipe(tmp_path / "named").revision != recipe.revision

    label(recorded, "fail", SPECKED[5:], kind="debris")
    run("report", "accuracy", tmp_path / "named", "--data", recorded, "--out", tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert page.rows[-2:] == [
        ["Labelled (rows), named (columns)", "debris", "no paint", "unknown"],
        ["debris", "1", "·", "·"],
    ]
    assert "11 slates that the classifier was trained on" in page.text
    assert run("replay", "--data", recorded, "--recipe", tmp_path / "named")[-1]["changed"] == 0


def scored(defective, score, kind="dark spot", surface_score=None, **fields):
    defects = (Defect(kind, 0, 0, 1, 1, 1.0, score),) if score > 1 else ()
    measurements = {"surface_score": surface_score or score}
    inspection = Inspection(Verdict.FAIL if defects else Verdict.PASS, score, None, defects, measurements)
    return Scored(Labelled("a", None, defective, fields.pop("labelled", "")), inspection, **fields)


def test_sensitivity_scales_only_the_surfaces_score():
    slates = [scored(True, 1.5), scored(True, 1.1, "size"), scored(False, 0.7), scored(False, 0.9, surface_score=0.3)]
    costs = {
        step: (misses.count, rejects.count) for step, misses, rejects in accuracy_figures.sensitivity_costs(slates)
    }
    assert [costs[step] for step in (0.5, 0.7, 1.0, 1.25, 1.5, 2.0)] == [(1, 0), (0, 0), (0, 0), (0, 0), (0, 1), (0, 1)]


def test_a_fail_for_the_wrong_reason_is_found_but_not_in_place():
    overlaps = [Overlap(10, 20, 10), Overlap(10, 20, 0)]
    detection = accuracy_figures.Detection.of([*(scored(True, 2, overlap=one) for one in overlaps), scored(True, 0.5)])
    assert detection == accuracy_figures.Detection(Rate(2, 3), Rate(1, 2), precision=0.5, recall=0.25)


def test_unknown_is_wrong_and_a_kind_that_was_not_learnt_is_shown_but_not_judged():
    pairs = [("a", "a"), ("a", "unknown"), ("b", "a"), ("new", "unknown")]
    naming = accuracy_figures.naming(
        [scored(True, 2, labelled=true, named=said) for true, said in pairs], ("a", "b"), ()
    )
    assert naming.rows == {"a": [1, 0, 1], "b": [1, 0, 0], "new": [0, 0, 1]}
    assert naming.right == Rate(1, 3)


def test_rounding_never_makes_a_rate_look_perfect():
    shown = [percent(share).replace("\u202f", "") for share in (0, 1e-6, 0.05, 1 - 1e-6, 1)]
    assert shown == ["0.00%", "<0.01%", "5.00%", ">99.99%", "100.00%"]


def test_rounding_never_puts_a_fail_at_the_limit():
    assert [score_words(value) for value in (0, 0.996, 1, 1.001, 2.5)] == ["0.00", "1.00", "1.00", "1.01", "2.50"]
