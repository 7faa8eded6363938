"""Labelled slates, from a folder in MVTec AD's layout or from a label file."""

import functools
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from acquisition.files import find_images
from grading.verdict import Inspection
from inspection.errors import UserError
from inspection.kinds import Outline
from inspection.reports.label_files import DEFECTIVE, GOOD, LabelRow, label_word, read_label_rows


@dataclass(frozen=True)
class Recorded:
    """What a station recorded of a slate that was labelled later."""

    inspection: Inspection
    revision: str | None
    station: str
    drawn_at_random: bool
    challenge: bool


@dataclass(frozen=True)
class Labelled:
    """A slate's image, and what it truly is."""

    name: str
    path: Path
    defective: bool

    kind: str = ""
    """The plant's name for its defect, if given."""

    mask: Path | None = None
    """A picture of the image's size that is not zero on the defect."""

    outline: Outline = ()
    """The defect's extent, where an operator marked it."""

    place: Outline = ()
    """Which defect an operator's kind is meant for: the one marked, or one that inspection outlined."""

    note: str = ""
    recorded: Recorded | None = None


def kind_name(typed: str) -> str:
    """One spelling for "no_paint", "No paint" and "no  paint"."""
    return " ".join(unicodedata.normalize("NFC", typed).replace("_", " ").lower().split())


def read_labelled(source: Path, images: Path | None = None) -> list[Labelled]:
    """Read a labelled folder, or a label file whose paths start from `images` or else from its own folder."""
    if not source.exists():
        raise UserError(f"{source}: no such folder or label file")
    slates = _from_folder(source) if source.is_dir() else _from_file(source, images or source.parent)
    if not slates:
        raise UserError(f"{source}: has no labelled images")
    return slates


def _from_folder(root: Path) -> list[Labelled]:
    if (root / "test").is_dir():
        test, masks = root / "test", root / "ground_truth"
    elif (root / "train").is_dir():
        raise UserError(f"{root}: has no folder test/; put the labelled images in test/good and test/KIND")
    else:
        test, masks = root, root / "ground_truth"
        if root.resolve().name == "test":
            masks = root.resolve().parent / "ground_truth"
    slates = []
    for path in find_images([test]):
        within = path.relative_to(test)
        folder = within.parts[0]
        if len(within.parts) == 1:
            raise UserError(f"{path}: has no label; move it into good/ or a folder named for its defect, or give a CSV")
        if folder != "ground_truth":
            mask = masks / within.with_name(f"{path.stem}_mask.png")
            word = label_word(folder)
            kind = "" if word in GOOD | DEFECTIVE else kind_name(folder)
            slates.append(Labelled(within.as_posix(), path, word not in GOOD, kind, mask if mask.is_file() else None))
    return slates


def _from_file(source: Path, folder: Path) -> list[Labelled]:
    rows = read_label_rows(source)
    find = _finder(folder, (typed for row in rows for typed in (row.file, row.mask)))

    def locate(row: LabelRow, typed: str) -> Path:
        if path := find(typed):
            return path
        raise UserError(f'{source}: row {row.number}: "{typed}" is not in {folder}; correct it, or give --images')

    seen: dict[Path, tuple[int, Labelled]] = {}
    for row in rows:
        path = locate(row, row.file)
        mask = locate(row, row.mask) if row.mask else None
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        slate = Labelled(name.as_posix(), path, row.defective, kind_name(row.kind), mask, note=row.note)
        first_row, first = seen.setdefault(path.resolve(), (row.number, slate))
        if (first.defective, first.kind) != (slate.defective, slate.kind):
            raise UserError(f'{source}: rows {first_row} and {row.number} label "{row.file}" differently; keep one')
    return [slate for _, slate in seen.values()]


def _parts(typed: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", typed) if part not in {"", "."}]


def _is_absolute(typed: str) -> bool:
    return bool(re.match(r"([A-Za-z]:)?[\\/]", typed))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _finder(folder: Path, all_typed: Iterable[str]) -> Callable[[str], Path | None]:
    """Return a function that finds the file behind a path that may have been typed on another computer."""
    # Only the folders that every absolute path shares may be dropped: with more, a/1.png could pass for b/1.png.
    parents = [_parts(_folded(typed))[:-1] for typed in all_typed if _is_absolute(typed)]
    shared = len(os.path.commonprefix(parents))  # noqa: RUF071 - These are lists of whole names.

    @functools.cache
    def listing(parent: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {"..": [".."]}
        for child in parent.iterdir() if parent.is_dir() else ():
            names.setdefault(_folded(child.name), []).append(child.name)
        return names

    def follow(parts: list[str]) -> Path | None:
        path = folder
        for part in parts:
            names = listing(path).get(_folded(part), [])  # Windows ignores case.
            if part not in names and len(names) != 1:
                return None
            path /= part if part in names else names[0]
        return path if path.is_file() else None

    def find(typed: str) -> Path | None:
        if not _is_absolute(typed):
            return follow(_parts(typed))
        if os.path.isfile(typed):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
            return Path(typed)
        return next(filter(None, (follow(_parts(typed)[dropped:]) for dropped in range(shared + 1))), None)

    return find
