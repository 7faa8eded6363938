"""`slatecheck record`."""

import tomllib
from collections.abc import Generator
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inspection.cli.commands.cameras import Cti
from inspection.errors import UserError

if TYPE_CHECKING:
    from acquisition.image import Image


class FileFormat(StrEnum):
    PNG = "png"
    TIFF = "tiff"


def record(
    out_dir: Annotated[Path, typer.Argument(help="Numbering goes on from any recording that is there.")],
    frames: Annotated[int, typer.Option("--frames", "--slates", min=1, metavar="N", help="How many images to save.")],
    cti: Cti = None,
    serial: Annotated[str | None, typer.Option(metavar="S", help="Which camera. Default: the first.")] = None,
    pixel_format: Annotated[str | None, typer.Option(metavar="NAME", help="Such as Mono8 or BayerRG12p.")] = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a camera feature. Repeat it, in order.")
    ] = None,
    line: Annotated[
        Path | None, typer.Option(metavar="LINE.toml", help="Use this line's camera, and save one image a slate.")
    ] = None,
    file_format: Annotated[FileFormat, typer.Option("--format", help="TIFF is larger and faster.")] = FileFormat.PNG,
    timeout: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="How long to wait for a frame.")] = 30.0,
) -> None:
    """Save a camera's frames, or a line's slates, as lossless images."""
    from acquisition.recording import Recording

    given = {"cti": cti, "serial": serial, "pixel_format": pixel_format, "features": feature}
    camera: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if line and camera:
        raise UserError(f"--line takes the camera's settings from {line}; leave out the other camera options")
    recording = Recording(out_dir, "slate" if line else "frame", f".{file_format}", _warn)
    try:
        with closing(_slates(line) if line else _frames(camera, timeout)) as images:
            recording.take(images, frames)
    finally:
        if recording.saved:
            print(recording.summary())
    if recording.saved < frames:
        _warn(f"the source ended after {recording.saved} of {frames}")
        raise typer.Exit(1)


def _slates(line: Path) -> Generator["Image", None, None]:
    from inspection.line.config import load_config
    from inspection.line.sources import slate_images

    yield from slate_images(load_config(line))


def _frames(camera: dict[str, Any], timeout_s: float) -> Generator["Image", None, None]:
    from acquisition.genicam.discovery import list_cameras
    from acquisition.genicam.settings import CameraSettings
    from acquisition.genicam.source import GenicamSource
    from acquisition.recording import frame_images
    from inspection.toml_files import validate

    features = [_feature(text) for text in camera.get("features", ())]
    settings = validate({**camera, "features": features}, CameraSettings, "record")
    if settings.serial is None and len(devices := list_cameras(settings.cti)) > 1:
        _warn(f"there are several cameras, and {devices[0].serial} is used; choose another with --serial")
        settings = settings.model_copy(update={"serial": devices[0].serial})
    yield from frame_images(GenicamSource(settings), timeout_s, _warn)


def _feature(text: str) -> tuple[str, Any]:
    """Read the value as line.toml would, but let a name go without quotes."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UserError(f"--feature {text}: write it as NAME=VALUE, such as ExposureTime=80")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value


def _warn(message: str) -> None:
    typer.echo(f"slatecheck: {message}", err=True)
