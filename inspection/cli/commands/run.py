"""`slatecheck run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def run(
    line: Annotated[Path, typer.Argument(metavar="LINE.toml", help="The line's configuration.")],
    check: Annotated[bool, typer.Option("--check", help="Only check the configuration.")] = False,
) -> None:
    """Run a production line: camera in, verdicts to the PLC."""
    from inspection.line.config import load_config

    config = load_config(line)
    if check:
        print(f"{line}: is valid")
        return

    from inspection.line.daemon import Daemon, running
    from inspection.line.logs import json_logs

    with json_logs(sys.stderr), running(Daemon(config)) as daemon:
        daemon.wait()
