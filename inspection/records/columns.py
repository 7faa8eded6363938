"""Column types and defaults that behave alike on SQLite and PostgreSQL."""

import secrets
import time
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import BigInteger, DateTime, Dialect, Integer, Text, TypeDecorator

# Only a column declared INTEGER becomes SQLite's own 64-bit row id.
RowId = BigInteger().with_variant(Integer(), "sqlite")


class UtcTime(TypeDecorator[datetime]):
    """A moment, stored in UTC. It takes only times that carry a zone, and gives them back in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is not None and value.tzinfo is None:
            raise ValueError(f"{value} has no time zone")
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class AnyText(TypeDecorator[str]):
    """Text in which what a database would refuse becomes "?": NUL, and the bytes of a file name that is not UTF-8."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "?")


def now() -> datetime:
    """The wall clock. It can step, so it dates records and never times anything."""
    return datetime.fromtimestamp(time.time(), UTC)


def new_uid() -> UUID:
    """An identity that no other station makes. It starts with the time, so that its index grows at one end."""
    return UUID(int=time.time_ns() << 64 | secrets.randbits(64))
