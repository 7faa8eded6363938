"""Who is asking, and whether they may.

A sign-in is a random token in a signed cookie, with a file of the token's hash in the data folder. So it outlives a
restart of the station, and signing out ends it even for someone who copied the cookie.
"""

import contextlib
import hashlib
import ipaddress
import math
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException, Request
from sqlalchemy.orm import Session, sessionmaker

from inspection.display.throttle import Throttle
from inspection.display.users import LONGEST_NAME, Role, password_fits, user_name
from inspection.line.config import Web
from inspection.records.models import UserRow

ENGINEER_IDLE_S = 15 * 60
"""An engineer who walks away from a shared panel does not leave the limits open to the next person."""
CHANGING_LASTS_S = 12 * 3600
VIEWING_LASTS_S = 30 * 24 * 3600
"""A panel on the wall goes on showing the line long after its sign-in has stopped allowing changes."""

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


class SignInNeeded(Exception):
    """The message says who must sign in."""

    def __init__(self, message: str, status: int = 401) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Visitor:
    """Someone who is signed in."""

    name: str
    role: Role
    may_change: bool


def host_names(web: Web) -> list[str]:
    """What a request's Host may be. Refusing other names keeps out a page whose own name was pointed at us."""
    bound = [] if web.host in ("0.0.0.0", "::") else [web.host]
    names = ["localhost", "127.0.0.1", "::1", *bound, *web.allowed_hosts]
    return [f"[{name}]" if name.count(":") > 1 and not name.startswith("[") else name for name in names]


def allow(request: Request, role: Role) -> str:
    """The admitted visitor's name, if they may make a change that needs this role. Raises SignInNeeded."""
    visitor: Visitor | None = request.state.visitor
    if visitor is None or not visitor.may_change:
        raise SignInNeeded(f"Sign in as an {role} to make this change.")
    if role is Role.ENGINEER:
        if visitor.role is not Role.ENGINEER:
            raise SignInNeeded("Only an engineer may make this change.", 403)
        if time.time() - request.session["worked_s"] > ENGINEER_IDLE_S:
            raise SignInNeeded("Sign in again as an engineer to make this change.")
        request.session["worked_s"] = time.time()
    return visitor.name


def refuse_clear_text(request: Request) -> None:
    """Raises HTTPException where a password would cross a network unencrypted.

    This guards against a mistake in setting up, so it takes the word of a proxy or of the Host header. The second
    is how a browser on the station reaches a container.
    """
    encrypted = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    direct = _is_loopback(_address(request)) and not _proxied(request)
    if not (encrypted or direct or _is_loopback(request.url.hostname or "")):
        advice = "Set web.tls_certificate and web.tls_key, or have the proxy send X-Forwarded-Proto: https."
        raise HTTPException(403, f"Signing in over the network needs HTTPS. {advice}")


class Door:
    """Signs people in and out."""

    def __init__(self, sessions: sessionmaker[Session], web: Web, folder: Path) -> None:
        self._sessions = sessions
        self._loopback_only = _is_loopback(web.host) and not web.allowed_hosts
        self._folder = folder
        self._by_name = Throttle(free_tries=5)
        self._by_address = Throttle(free_tries=20)  # More, since a whole shift shares one panel.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def cookie_key(self) -> str:
        """The secret that signs cookies, made at first use."""
        path = self._folder / "key"
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_bytes(secrets.token_bytes(32))
        return path.read_bytes().hex()

    def open_to(self, request: Request) -> bool:
        """Whether this request may view with no sign-in."""
        return self._loopback_only and not _proxied(request) and _is_loopback(_address(request))

    def visitor(self, request: Request) -> Visitor | None:
        """Who the request's cookie is for. The user is looked up each time, so that a removal acts at once."""
        if "token" not in request.session:
            return None
        with self._sessions() as session:
            user = session.get(UserRow, request.session["name"])
        try:
            age_s = time.time() - self._ticket(request.session["token"], user).stat().st_mtime if user else math.inf
        except FileNotFoundError:
            return None
        if user is None or age_s > VIEWING_LASTS_S:
            return None
        return Visitor(user.name, Role(user.role), age_s < CHANGING_LASTS_S)

    def sign_in(self, request: Request, name: str, password: str) -> None:
        """Raises HTTPException."""
        name, address = user_name(name)[: LONGEST_NAME + 1], _address(request)
        # The name is counted for each address, so that nobody can lock an operator out from somewhere else.
        if wait_s := math.ceil(self._by_name.admit(f"{address} {name}") or self._by_address.admit(address)):
            raise HTTPException(429, f"Too many failures. Try again in {wait_s} s.", {"Retry-After": str(wait_s)})
        with self._sessions() as session:
            user = session.get(UserRow, name)
        if not password_fits(user, password) or user is None:
            raise HTTPException(401, "The name or the password is wrong.")
        self._by_name.forgive(f"{address} {name}")
        self._by_address.forgive(address)
        self.sign_out(request)
        self._forget_expired()
        token = secrets.token_hex(32)
        self._ticket(token, user).touch(mode=0o600)
        request.session.update(name=name, token=token, worked_s=time.time())

    def sign_out(self, request: Request) -> None:
        """End the request's sign-in, if it has one."""
        with self._sessions() as session:
            user = session.get(UserRow, request.session.get("name", ""))
        if user:
            self._ticket(request.session["token"], user).unlink(missing_ok=True)
        request.session.clear()

    def _ticket(self, token: str, user: UserRow) -> Path:
        """The name depends on the password's hash, so that a new password ends every sign-in."""
        return self._folder / f"{hashlib.sha256(f'{token} {user.password_hash}'.encode()).hexdigest()}.ticket"

    def _forget_expired(self) -> None:
        for ticket in self._folder.glob("*.ticket"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - ticket.stat().st_mtime > VIEWING_LASTS_S:
                    ticket.unlink()


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _proxied(request: Request) -> bool:
    return any(header in request.headers for header in _PROXY_HEADERS)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
