"""Opening a station's database or the plant's."""

import os
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from inspection.errors import UserError

DATABASE_FILE = "slatecheck.db"
PASSWORD_VARIABLE = "SLATECHECK_PLANT_PASSWORD"
SCHEMA_VERSION = "0001"
"""The newest migration."""

_MIGRATION_LOCK = 0x51A7E  # Any number that all stations agree on.


def open_station(data: Path, *, create: bool = False, wait_s: float = 5.0) -> Engine:
    """Open a data folder's database to read and write. Dispose of the engine afterwards. Raises UserError.

    With `create`, it is made or migrated as needed. A write waits `wait_s` for another writer to finish.
    """
    path = data / DATABASE_FILE
    if create:
        data.mkdir(parents=True, exist_ok=True)
    # With the write-ahead log, readers never hold up a writer. FULL makes each commit outlive a power cut.
    pragmas = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864")
    return _checked(_sqlite(path, pragmas, wait_s, must_exist=not create), str(path), create)


def read_station(data: Path) -> Engine:
    """Open a data folder's database to read only, which is safe beside a running daemon. Raises UserError."""
    path = data / DATABASE_FILE
    return _checked(_sqlite(path, ("query_only = ON",), 5.0, must_exist=True), str(path), migrate=False)


def open_plant(address: str, *, create: bool = False) -> Engine:
    """Open the plant's database at postgresql://USER@HOST/NAME; to read only, unless `create`. Raises UserError."""
    url = plant_url(address)
    options = "-c timezone=UTC " + ("-c statement_timeout=60000" if create else "-c default_transaction_read_only=on")
    arguments = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 30, "options": options}
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", password=os.environ.get(PASSWORD_VARIABLE)),
            connect_args=arguments,
            pool_pre_ping=True,
        )
    except ImportError as error:
        raise UserError("a plant database needs psycopg; install slatecheck[postgres]") from error
    return _checked(engine, str(url), create)


def plant_url(address: str) -> URL:
    """Parse the plant database's address. No message repeats it, in case it holds a password. Raises UserError."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise UserError("the plant database's address must look like postgresql://USER@HOST:5432/NAME")
    if url.password is not None or any("password" in key.lower() for key in url.query):
        raise UserError(f"take the password out of the plant database's address, and put it in {PASSWORD_VARIABLE}")
    return url


def reason(error: BaseException) -> str:
    """An error in one line, without the statement and values that SQLAlchemy adds."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    return str(cause).strip().partition("\n")[0] or type(cause).__name__


def _sqlite(path: Path, pragmas: tuple[str, ...], wait_s: float, *, must_exist: bool) -> Engine:
    if must_exist and not path.is_file():
        raise UserError(f"{path.parent}: has no {DATABASE_FILE}; give a station's data folder")
    url = URL.create("sqlite", database=str(path.absolute()))
    engine = create_engine(url, connect_args={"timeout": wait_s}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _record: Any) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _checked(engine: Engine, name: str, migrate: bool) -> Engine:
    try:
        with engine.begin() as connection:
            version = _version(connection)
            if version is not None and version > SCHEMA_VERSION:
                raise UserError(f"{name}: was written by a newer slatecheck (schema {version}); upgrade this one")
            if version != SCHEMA_VERSION and not migrate:
                raise UserError(f"{name}: has no records of this release; run a station on it first")
            if version != SCHEMA_VERSION:
                _migrate(connection)
    except BaseException as error:
        engine.dispose()
        if isinstance(error, DBAPIError):
            raise UserError(f"{name}: {reason(error)}") from None
        raise
    return engine


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def _migrate(connection: Connection) -> None:
    """Upgrade in one transaction, so that neither a crash nor a second station finds half a schema."""
    from alembic import command
    from alembic.config import Config

    sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql("BEGIN IMMEDIATE" if sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "inspection.records:migrations")
    command.upgrade(config, "head")
