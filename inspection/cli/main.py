"""The `slatecheck` command."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated, NoReturn

import typer

from acquisition.errors import AcquisitionError
from inspection import RELEASE
from inspection.cli import commands
from inspection.errors import UserError
from inspection.vision.compiling import announcing, provide_cache_folder
from inspection.vision.errors import PictureError

app = typer.Typer(
    help="Inspect painted roof slates.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
report = typer.Typer(help="Write an accuracy or production report.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(report, name="report")

for _module in pkgutil.iter_modules(commands.__path__):
    _group, _name = (report, _module.name[7:]) if _module.name.startswith("report_") else (app, _module.name)
    _command = getattr(importlib.import_module(f"{commands.__name__}.{_module.name}"), _module.name)
    if isinstance(_command, typer.Typer):
        _group.add_typer(_command, name=_name)
    else:
        _group.command(_name.replace("_", "-"))(_command)


def _show_release(wanted: bool) -> None:
    if wanted:
        print(f"slatecheck {RELEASE}")
        raise typer.Exit


@app.callback()
def _prepare(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_show_release, help="Show the release and exit.")] = False,
) -> None:
    provide_cache_folder()
    if context.invoked_subcommand != "run":  # Its standard error is its log, which gets the notice as JSON.
        context.with_resource(announcing())


def main() -> None:
    """Run a command. A cause that the user can put right gets one line and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may hold what the terminal's encoding cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(prog_name="slatecheck", standalone_mode=False)
    except typer.TyperException as error:
        is_help = "\n" in error.format_message()  # A command group that is given no arguments shows its help.
        _stop(error.format_message() if is_help else f"slatecheck: {error.format_message()}")
    except (UserError, AcquisitionError, PictureError) as error:
        _stop(f"slatecheck: {error}")
    except OSError as error:
        _stop(f"slatecheck: {error.filename}: {error.strerror}" if error.filename else f"slatecheck: {error}")
    except typer.Abort:
        sys.exit(130)
    sys.exit(status or 0)


def _stop(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)
