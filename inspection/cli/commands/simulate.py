"""`slatecheck simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from acquisition.simulator.scenes import SCENES, scene_named
from inspection.cli.progress import progress_bar
from inspection.vision.compiling import watch_compiling


def simulate(
    out_dir: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same slates.")] = 0,
    product: Annotated[str, typer.Option(help=f"One of: {', '.join(SCENES)}.")] = "default",
    references: Annotated[int, typer.Option(min=0, help="Good slates to teach from.")] = 30,
    good: Annotated[int, typer.Option(min=0, help="Good slates to test on.")] = 112,
    defective: Annotated[int, typer.Option(min=0, help="Defective slates, spread over the ten kinds.")] = 123,
) -> None:
    """Write a labelled set of simulated slates: train/good, test/KIND and ground_truth."""
    import shlex

    from acquisition.simulator.dataset import write_set

    watch_compiling()
    scene = scene_named(product)
    with progress_bar("Simulating") as progress:
        write_set(out_dir, scene, seed, references, good, defective, progress)
    across, along = scene.rig.mm_per_pixel
    scale = f"{across:g}" if across == along else f"{across:g}x{along:g}"
    depth = f" --bits {scene.rig.bits}" if scene.rig.bits > 8 else ""
    print(f"Wrote {references} references, {good} good and {defective} defective simulated slates. To teach from them:")
    print(
        f"  slatecheck teach {shlex.quote(str(out_dir / 'train' / 'good'))} --out RECIPE --mm-per-pixel {scale}{depth}"
    )
