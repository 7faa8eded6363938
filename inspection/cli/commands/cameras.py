"""`slatecheck cameras`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

Cti = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The camera maker's GenTL producer. Default: those on GENICAM_GENTL64_PATH."),
]


def cameras(
    cti: Cti = None, as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False
) -> None:
    """List GenICam cameras, one a line."""
    from acquisition.genicam.discovery import list_cameras

    devices = list_cameras(cti)
    for device in devices:
        name = f'"{device.name}"' if device.name else ""
        state = "" if device.available else "(in use or out of reach)"
        parts = (device.serial, f"{device.vendor} {device.model}", name, device.transport, device.cti, state)
        print(json.dumps(asdict(device)) if as_json else "  ".join(filter(None, parts)))
    if not devices:
        typer.echo("No camera was found. Check its power and cable, and that the producer is its maker's.", err=True)
