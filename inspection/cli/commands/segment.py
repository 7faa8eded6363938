"""`slatecheck segment`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from acquisition.errors import AcquisitionError
from inspection.errors import UserError
from inspection.vision.errors import PictureError

if TYPE_CHECKING:
    from inspection.vision.ctex.general import Options


def segment(
    images: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.", metavar="IMAGE...")],
    out: Annotated[Path, typer.Option(help="Folder for each picture's STEM_labels.png.", metavar="DIR")],
    colour: Annotated[Literal["kmeans", "em"], typer.Option(help="How colours are clustered.")] = "kmeans",
    regions: Annotated[int | None, typer.Option(help="Stop at this many regions.", metavar="N")] = None,
    merge_threshold: Annotated[
        float | None, typer.Option(help="Or stop when all neighbours differ by more, from 0 to 2.  [default: 0.7]")
    ] = None,
    cues: Annotated[Literal["both", "colour", "texture"], typer.Option(help="What tells regions apart.")] = "both",
    diffusion: Annotated[bool, typer.Option(help="Smooth noise before colours are clustered.")] = True,
    published: Annotated[bool, typer.Option("--published", help="Follow the chapter, without departures.")] = False,
    stages: Annotated[bool, typer.Option("--stages", help="Also write a picture of every stage.")] = False,
) -> None:
    """Divide pictures into regions of like colour and texture."""
    from acquisition.files import find_images
    from inspection.vision.ctex.general import Options

    options = Options(regions, merge_threshold, colour, cues, diffusion, published)
    paths = find_images(images)
    _check_names(paths, out)
    failed = False
    for path in paths:
        try:
            print(f"{path}: {_segment_file(path, out, options, stages)}")
        except (AcquisitionError, PictureError) as error:
            print(f"slatecheck: {f'{path}: ' if isinstance(error, PictureError) else ''}{error}", file=sys.stderr)
            failed = True
    if failed:
        raise typer.Exit(2)


def _labels_path(path: Path, out: Path) -> Path:
    return out / f"{path.stem}_labels.png"


def _check_names(paths: list[Path], out: Path) -> None:
    """Refuse before any work if a result would overwrite a picture, or another result."""
    if not paths:
        raise UserError("there are no pictures to segment in the folders given")
    if out.exists() and not out.is_dir():
        raise UserError(f"--out must be a folder, but {out} is a file")
    pictures = {path.resolve() for path in paths}
    sources: dict[Path, Path] = {}
    for path in paths:
        target = _labels_path(path, out)
        if target.resolve() in pictures:
            raise UserError(f"the labels of {path} would overwrite the picture {target}; choose another --out")
        if sources.setdefault(target, path) != path:
            raise UserError(f"{sources[target]} and {path} would both be written to {target}; segment them apart")


def _segment_file(path: Path, out: Path, options: "Options", stages: bool) -> str:
    """Write one picture's results, and return what to say of them."""
    from acquisition.files import read_image, write_image
    from acquisition.image import Image
    from inspection.vision.ctex.general import segment_picture
    from inspection.vision.ctex.stages import draw_stages

    pixels = read_image(path).pixels
    result = segment_picture(pixels, options)
    count = int(result.labels.max()) + 1
    out.mkdir(parents=True, exist_ok=True)
    write_image(_labels_path(path, out), Image(result.labels.astype("uint8" if count <= 256 else "uint16")))
    for number, (name, picture) in enumerate(draw_stages(pixels, result).items() if stages else (), 1):
        write_image(out / f"{path.stem}_{number}_{name}.png", Image(picture))
    return f"{count} region{'s' * (count != 1)} in {_labels_path(path, out)}"
