"""The people who may sign in, and their passwords."""

import functools
import re
import secrets
import threading
import unicodedata
from enum import StrEnum
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from sqlalchemy import select
from sqlalchemy.orm import Session, sessionmaker

from inspection.errors import UserError
from inspection.records.models import AuditRow, StationRow, UserRow

SHORTEST_PASSWORD = 8
LONGEST_PASSWORD = 256
LONGEST_NAME = 64
DEMO_USER = "demo"

# Argon2id on one core and 19 MiB, one hash at a time: the library's default would take four threads from the line.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_HASHING = threading.Lock()


class Role(StrEnum):
    """An engineer may also do all that an operator may."""

    OPERATOR = "operator"
    ENGINEER = "engineer"


def user_name(typed: str) -> str:
    """A name as it is stored. Tablets add capitals and spaces of their own."""
    return unicodedata.normalize("NFKC", typed).strip().casefold()


def add_user(session: Session, who: str, name: str, role: Role, password: str) -> None:
    """Raises UserError."""
    name = user_name(name)
    if not re.fullmatch(rf"\w[\w.@-]{{0,{LONGEST_NAME - 1}}}", name):
        raise UserError(f"{name!r} cannot be a name; use up to {LONGEST_NAME} letters, digits and . _ @ -")
    if session.get(UserRow, name):
        raise UserError(f"there is already a user {name!r}; use `users password` or `users role` to change them")
    session.add(UserRow(name=name, role=role, password_hash=_hash(password)))
    audit(session, who, "add user", None, {"name": name, "role": role})


def set_password(session: Session, who: str, name: str, password: str) -> None:
    """Also ends the user's sign-ins. Raises UserError."""
    user = find_user(session, name)
    user.password_hash = _hash(password)
    audit(session, who, "set password", {"name": user.name}, {"name": user.name})


def set_role(session: Session, who: str, name: str, role: Role) -> None:
    """Raises UserError."""
    user = find_user(session, name)
    audit(session, who, "set role", {"name": user.name, "role": user.role}, {"name": user.name, "role": role})
    user.role = role


def remove_user(session: Session, who: str, name: str) -> None:
    """Their labels and changes stay on record. Raises UserError."""
    user = find_user(session, name)
    audit(session, who, "remove user", {"name": user.name, "role": user.role}, None)
    session.delete(user)


def find_user(session: Session, name: str) -> UserRow:
    """Raises UserError."""
    user = session.get(UserRow, user_name(name))
    if user is None:
        raise UserError(f"there is no user {name!r}; `users list` shows who there is")
    return user


def password_fits(user: UserRow | None, password: str) -> bool:
    """Takes as long for a user who does not exist, so that the time gives no names away."""
    try:
        password_hash = user.password_hash if user else _nobodys_hash()
        with _HASHING:
            return _HASHER.verify(password_hash, unicodedata.normalize("NFKC", password)) and user is not None
    except (VerificationError, InvalidHashError):
        return False


def one_off_sign_in(sessions: sessionmaker[Session]) -> tuple[str, str]:
    """The demo's engineer, with a new random password that replaces the last. Returns the name and the password."""
    password = "-".join(secrets.token_hex(2) for _ in range(4))
    with sessions.begin() as session:
        if session.get(UserRow, DEMO_USER):
            set_password(session, DEMO_USER, DEMO_USER, password)
        else:
            add_user(session, DEMO_USER, DEMO_USER, Role.ENGINEER, password)
    return DEMO_USER, password


def audit(session: Session, who: str, action: str, before: Any, after: Any) -> None:
    """Record a change in the same transaction that makes it."""
    station = session.scalar(select(StationRow.name).limit(1))
    session.add(AuditRow(station=station or "", who=who, action=action, before=before, after=after))


def _hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise UserError(f"a password must have from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    with _HASHING:
        return _HASHER.hash(unicodedata.normalize("NFKC", password))


@functools.cache
def _nobodys_hash() -> str:
    return _hash(secrets.token_hex())
