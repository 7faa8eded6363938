"""`slatecheck grow`."""

from pathlib import Path
from typing import Annotated

import typer

from inspection.errors import UserError


def grow(
    image: Annotated[Path, typer.Argument(help="A picture.")],
    box: Annotated[str, typer.Option(help="A box inside the region, in pixels from the top left.", metavar="X,Y,W,H")],
    out: Annotated[Path, typer.Option(help="The mask to write: 255 in the region, 0 outside.", metavar="MASK.png")],
    around: Annotated[bool, typer.Option("--around", help="The box lies around a defect instead.")] = False,
    everywhere: Annotated[bool, typer.Option("--everywhere", "--all", help="Add every matching region.")] = False,
    published: Annotated[bool, typer.Option("--published", help="Follow the paper, without departures.")] = False,
) -> None:
    """Outline the region that a box points at."""
    from acquisition.files import read_image, write_image
    from acquisition.image import Image
    from inspection.vision import growing

    try:
        x, y, width, height = map(int, box.split(","))
    except ValueError:
        raise UserError(f"--box must be four whole numbers, X,Y,W,H, such as 120,80,32,32, not {box!r}") from None
    picture = read_image(image)
    if out.exists() and out.samefile(image):
        raise UserError(f"the mask would overwrite the picture {image}; choose another --out")
    mask = growing.grow(
        picture.pixels,
        (x, y, width, height),
        around=around,
        everywhere=everywhere,
        published=published,
        bits=picture.bits,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_image(out, Image(mask.astype("uint8") * 255))
    print(f"{image}: {mask.sum()} px in {out}")
