"""`slatecheck demo`."""

import queue
import secrets
from pathlib import Path
from typing import Annotated

import typer


def demo(
    slates: Annotated[int | None, typer.Option(min=1, help="Stop after this many. Otherwise Ctrl-C stops it.")] = None,
    data: Annotated[Path, typer.Option(help="Where the recipe and the records go.")] = Path("slatecheck-demo"),
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The display's port: 8080 if free.")] = None,
    product: Annotated[str, typer.Option(help="Which simulated product; 'small' is the quickest.")] = "default",
    rate: Annotated[float, typer.Option(min=0.01, help="Slates a second.")] = 1.0,
    defect_rate: Annotated[float, typer.Option(min=0, max=1, help="The share of defective slates.")] = 0.2,
    seed: Annotated[int | None, typer.Option(min=0, help="Gives the same slates each time.")] = None,
    kinds: Annotated[bool, typer.Option(help="When teaching, learn the ten kinds of defect too.")] = True,
) -> None:
    """Run the whole line on a simulated belt."""
    from rich.console import Console

    from inspection.cli.progress import progress_bar
    from inspection.display.users import one_off_sign_in
    from inspection.line.daemon import Daemon, running
    from inspection.line.demo import demo_config, needs_teaching, teach_demo
    from inspection.line.logs import json_logs
    from inspection.line.status import Outcome
    from inspection.line.terminal import follow

    seed = secrets.randbits(31) if seed is None else seed
    belt = {"product": product, "slates": slates, "slates_per_s": rate, "defect_rate": defect_rate, "seed": seed}
    config = demo_config(data, port, **belt)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(f"These slates are simulated (seed {seed}). No camera is used.")
    if needs_teaching(config):
        console.print(f"Teaching a recipe, which takes a minute or two. It is kept in {data} for next time.")
        teach_demo(config, progress_bar, kinds=kinds)
    outcomes: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
    daemon = Daemon(config, subscribers=[outcomes.put])
    with (data / "demo.log").open("w", encoding="utf-8") as log, json_logs(log), running(daemon):
        name, password = one_off_sign_in(daemon.station.sessions)
        console.print(f"Display: http://127.0.0.1:{daemon.web_port}/  (sign in as {name}, password {password})")
        console.print(f"Modbus:  127.0.0.1:{daemon.plc_port}\nRecords: {data / 'slatecheck.db'}")
        follow(daemon, outcomes, console)
