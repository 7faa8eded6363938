"""Copying a station's rows to the plant's database, with no loss and no duplicate.

A row counts its unsent changes. It is written to the plant under its `uid`, which makes a repeat harmless, and only
then marked as sent, unless it has changed again meanwhile.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Engine, Table, bindparam, delete, select, text, update
from sqlalchemy.dialects.postgresql import insert

from inspection.records.database import open_plant, reason
from inspection.records.models import Base

BATCH_ROWS = 200
INTERVAL_S = 1.0

_TABLES = [table for table in Base.metadata.sorted_tables if "uid" in table.c]  # Slates come before their labels.
_SLATES, _DEFECTS, _LABELS = (Base.metadata.tables[name] for name in ("inspections", "defects", "labels"))

Row = Mapping[Any, Any]


def forward(station: Engine, plant: Engine) -> int:
    """Send one batch of each table, and return how many rows that was."""
    return sum(_forward_table(station, plant, table) for table in _TABLES)


class Forwarder:
    """Forwards on a thread of its own, whenever the plant's database answers."""

    def __init__(self, station: Engine, address: str, on_state: Callable[[str | None], None]) -> None:
        """`on_state` is told after each try what went wrong, or None."""
        self._station, self._address, self._on_state = station, address, on_state
        self._plant: Engine | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="forward", daemon=True)
        self._thread.start()

    def close(self, timeout_s: float = 10.0) -> None:
        """Make a last try. What is left goes after the next start."""
        self._closing.set()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        last = False
        while not last:
            last = self._closing.is_set()
            try:
                self._plant = self._plant or open_plant(self._address, create=True)
                while forward(self._station, self._plant) >= BATCH_ROWS and not self._closing.wait(0.05):
                    pass
                self._on_state(None)
            except Exception as error:  # Nothing may end this thread unnoticed.
                self._on_state(f"records are waiting for the plant database: {reason(error)}")
            self._closing.wait(INTERVAL_S)
        if self._plant:
            self._plant.dispose()


def _forward_table(station: Engine, plant: Engine, table: Table) -> int:
    query = select(table).where(text(f"{table.name}.unsent > 0")).order_by(table.c.id).limit(BATCH_ROWS)
    if table is _SLATES:
        query = query.where(table.c.finished)
    elif table is _LABELS:
        query = query.join(_SLATES).add_columns(_SLATES.c.uid.label("slate_uid")).where(_SLATES.c.unsent == 0)
    with station.connect() as source:
        rows: Sequence[Row] = source.execute(query).mappings().all()
        if not rows:
            return 0
        with plant.begin() as target:
            ids = _upsert(target, table, _with_plant_slates(target, rows) if table is _LABELS else rows)
            if table is _SLATES:
                _replace_defects(source, target, {row["id"]: ids[row["uid"]] for row in rows})
    unchanged = update(table).where(table.c.id == bindparam("row"), table.c.unsent == bindparam("changes"))
    with station.begin() as source:
        source.execute(unchanged.values(unsent=0), [{"row": row["id"], "changes": row["unsent"]} for row in rows])
    return len(rows)


def _upsert(target: Connection, table: Table, rows: Sequence[Row]) -> dict[UUID, int]:
    """Return the plant's id of each row."""
    if not rows:
        return {}
    names = [column.name for column in table.c if column.name != "id"]
    statement = insert(table)
    replacements = {name: statement.excluded[name] for name in names}
    upsert = statement.on_conflict_do_update(index_elements=["uid"], set_=replacements)
    values = [{name: row[name] for name in names} | {"unsent": 0} for row in rows]
    return {row.uid: row.id for row in target.execute(upsert.returning(table.c.uid, table.c.id), values)}


def _with_plant_slates(target: Connection, labels: Sequence[Row]) -> list[Row]:
    wanted = select(_SLATES.c.uid, _SLATES.c.id).where(_SLATES.c.uid.in_([label["slate_uid"] for label in labels]))
    ids = {row.uid: row.id for row in target.execute(wanted)}
    # A slate that the plant has deleted takes its labels with it.
    return [{**label, "inspection_id": ids[label["slate_uid"]]} for label in labels if label["slate_uid"] in ids]


def _replace_defects(source: Connection, target: Connection, plant_ids: Mapping[int, int]) -> None:
    defects = source.execute(select(_DEFECTS).where(_DEFECTS.c.inspection_id.in_(plant_ids.keys()))).mappings().all()
    target.execute(delete(_DEFECTS).where(_DEFECTS.c.inspection_id.in_(plant_ids.values())))
    if defects:
        values = [{**defect, "inspection_id": plant_ids[defect["inspection_id"]]} for defect in defects]
        target.execute(insert(_DEFECTS), values)
