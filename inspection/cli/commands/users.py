"""`slatecheck users`: who may sign in to a station's display."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inspection.errors import UserError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

users = typer.Typer(help="Say who may sign in to the display.", no_args_is_help=True, rich_markup_mode=None)

Data = Annotated[Path, typer.Option(help="The station's data folder. It may be running.")]
Name = Annotated[str, typer.Argument(help="The name to sign in with.")]
RoleName = Literal["operator", "engineer"]


@users.command()
def add(
    name: Name,
    data: Data,
    role: Annotated[RoleName, typer.Option(help="An engineer may also change recipes and modes.")] = "operator",
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from inspection.display.users import Role, add_user

    password = _read_password()
    with _session(data, create=True) as session:
        add_user(session, _who(), name, Role(role), password)
    print(f"Added {name} as an {role} to {data}")


@users.command()
def password(name: Name, data: Data) -> None:
    """Give a user a new password, which signs them out everywhere."""
    from inspection.display.users import find_user, set_password

    with _session(data) as session:
        find_user(session, name)
        set_password(session, _who(), name, _read_password())
    print(f"Changed the password of {name}")


@users.command()
def role(name: Name, role: Annotated[RoleName, typer.Argument(help="The new role.")], data: Data) -> None:
    """Change a user's role, with immediate effect."""
    from inspection.display.users import Role, set_role

    with _session(data) as session:
        set_role(session, _who(), name, Role(role))
    print(f"{name} is now an {role}")


@users.command()
def remove(name: Name, data: Data) -> None:
    """Remove a user. Their labels and changes stay on record."""
    from inspection.display.users import remove_user

    with _session(data) as session:
        remove_user(session, _who(), name)
    print(f"Removed {name}")


@users.command("list")
def list_users(data: Data) -> None:
    """Print each user's name and role."""
    from sqlalchemy import select

    from inspection.records.models import UserRow

    with _session(data) as session:
        lines = [f"{user.name}\t{user.role}" for user in session.scalars(select(UserRow).order_by(UserRow.name))]
    print("\n".join(lines) or "There are no users; add one with `slatecheck users add`")


@contextmanager
def _session(data: Path, *, create: bool = False) -> Iterator["Session"]:
    from sqlalchemy.exc import DBAPIError
    from sqlalchemy.orm import Session

    from inspection.records.database import open_station, reason

    engine = open_station(data, create=create)
    try:
        with Session(engine, autoflush=False) as session, session.begin():
            yield session
    except DBAPIError as error:
        raise UserError(f"{data}: {reason(error)}") from error
    finally:
        engine.dispose()


def _read_password() -> str:
    """Never from the command line, which other users of the machine can see."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    try:
        return sys.stdin.buffer.readline(4096).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise UserError("the password on standard input is not UTF-8 text") from error


def _who() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return "command line"
