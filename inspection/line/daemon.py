"""Putting a station together, running it, and taking it down in order."""

import ctypes
import gc
import logging
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Self

from sqlalchemy import update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from acquisition.source import FrameSource
from inspection.errors import UserError
from inspection.line.conditions import Conditions
from inspection.line.config import LineConfig
from inspection.line.intake import Intake
from inspection.line.logs import log_slate
from inspection.line.loop import VerdictLoop
from inspection.line.modes import Switchboard
from inspection.line.plc.registers import Alarm, Fault
from inspection.line.plc.server import PlcServer
from inspection.line.plc_link import PlcLink
from inspection.line.products import Products
from inspection.line.references import Collector, Teacher
from inspection.line.sources import make_source
from inspection.line.station import Station
from inspection.line.status import Outcome
from inspection.line.systemd import notify
from inspection.line.teller import Teller
from inspection.line.web import listen, serving
from inspection.records.archiver import Archiver
from inspection.records.columns import now
from inspection.records.database import DATABASE_FILE, open_station, reason
from inspection.records.forwarding import Forwarder
from inspection.records.ledger import Ledger
from inspection.records.lock import locked
from inspection.records.models import StationRow
from inspection.records.recovery import last_slate_number, resume

log = logging.getLogger(__name__)

_M_ARENA_MAX = -8  # From glibc's malloc.h.
_ALIVE_S = 5.0
_DROP_WARNING_S = 60.0
_GIVE_UP_S = 60.0  # A thread that hangs cannot be killed, so only a new process cures it.
_LAST_READ_S = 0.3  # For the PLC to read the last verdict while the station is still ready.


class Daemon:
    """A context manager: entering starts the station, and leaving stops it after the slate in hand."""

    station: Station
    plc_port: int
    web_port: int

    def __init__(
        self,
        config: LineConfig,
        source: FrameSource | None = None,
        subscribers: Sequence[Callable[[Outcome], None]] = (),
    ) -> None:
        """`source` takes the place of the configured one. `subscribers` hear of every slate, from the first."""
        self._config, self._source, self._subscribers = config, source, subscribers
        self._stack = ExitStack()
        self._ended = threading.Event()
        self._error: BaseException | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        if self._error:
            raise self._error

    def stop(self) -> None:
        """Ask the station to end after the slate in hand. Safe in a signal handler."""
        self.station.intake.stop()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Wait until the station has given its last verdict."""
        return self._ended.wait(timeout_s)

    def _start(self, stack: ExitStack) -> None:
        config = self._config
        stack.enter_context(locked(config.data))
        listener = stack.enter_context(listen(config.web))
        plc = stack.enter_context(PlcServer(config.plc))
        self.plc_port, self.web_port = plc.port, listener.getsockname()[1]
        self.station, link = _assemble(config, self._source or make_source(config), plc, stack)
        for subscriber in (log_slate, *self._subscribers):
            self.station.subscribe(subscriber)
        stack.enter_context(serving(self.station, listener))
        thread = threading.Thread(target=self._run, args=(link,), name="verdicts")
        self.station.intake.start()
        thread.start()
        stack.callback(thread.join)
        stack.callback(self.station.intake.join)
        log.info("started", extra={"fields": {"plc_port": self.plc_port, "web_port": self.web_port}})
        notify("READY=1")

    def _run(self, link: PlcLink) -> None:
        station, alive_s, stalled_s = self.station, 0.0, None
        try:
            while not station.loop.finished:
                station.loop.turn()
                self._tidy(link)
                if not station.loop.working:
                    stalled_s = stalled_s or time.monotonic()
                    if time.monotonic() > stalled_s + _GIVE_UP_S:
                        raise RuntimeError("inspection or the source of frames hangs; the station must start again")
                    continue
                stalled_s = None
                link.plc.beat()
                station.beat_s = time.monotonic()
                if station.beat_s > alive_s + _ALIVE_S:
                    alive_s = station.beat_s
                    notify("WATCHDOG=1")
                    if station.ledger.error is None:
                        station.ledger.post(update(StationRow).values(alive_at=now()))
            time.sleep(_LAST_READ_S)
        except BaseException as error:
            self._error = error
        finally:
            notify("STOPPING=1")
            station.conditions.set(Fault.STOPPING, "the station is stopping")
            link.show(station.loop.counts)
            self._ended.set()

    def _tidy(self, link: PlcLink) -> None:
        station = self.station
        station.ledger.flush()
        error = station.ledger.error
        station.conditions.set(Fault.RECORDS, error and f"the records cannot be written: {error}")
        if error is None and (lost := station.ledger.take_lost()):
            station.conditions.mention("records_lost", f"{lost} writes were lost while the database refused them")
        station.conditions.expire()
        link.show(station.loop.counts)


def _assemble(config: LineConfig, source: FrameSource, plc: PlcServer, stack: ExitStack) -> tuple[Station, PlcLink]:
    """Make the parts. The stack closes them in reverse, so each outlives those that write through it."""
    engine = open_station(config.data, create=True)
    stack.callback(engine.dispose)
    sessions = sessionmaker(engine, expire_on_commit=False)
    remembered, last_number = _resume(config, sessions)
    ledger = Ledger(engine, wait_s=min(config.plc.deadline_ms / 2000, config.plc.stall_s / 2))
    conditions = Conditions(config.station, ledger)
    if config.plant:
        forwarder = Forwarder(engine, config.plant.url, lambda error: conditions.set(Alarm.PLANT_DATABASE, error))
        stack.callback(forwarder.close)
    stack.callback(ledger.close)
    conditions.set(Fault.STARTING, "the station is starting")
    switchboard = Switchboard(remembered, ledger)
    products = Products(config, sessions, switchboard, conditions)
    stack.callback(products.request, 0)
    products.start(remembered.product)
    intake = Intake(config, source, conditions, products.current)
    products.switch = intake.switch
    archiver = Archiver(
        config.data, config.archive, engine, ledger, lambda why: conditions.set(Alarm.ARCHIVE, why, _DROP_WARNING_S)
    )
    link = PlcLink(plc, intake, products, switchboard, conditions)
    loop = VerdictLoop(config, intake, Teller(config, ledger, plc, archiver), link, conditions, last_number)
    if config.camera is None:
        intake.has_room = lambda: intake.slates - loop.slates < 2 and archiver.fill < 0.5
    collector, teacher = Collector(config.data), Teacher(config.data, products)
    for part in (archiver, loop, collector, teacher):
        stack.enter_context(closing(part))
    parts = (ledger, conditions, switchboard, products, intake, loop, archiver, collector, teacher)
    return Station(config, engine, sessions, *parts), link


def _resume(config: LineConfig, sessions: sessionmaker[Session]) -> tuple[StationRow, int]:
    for partial in (*config.data.glob(".partial-*"), *config.data.glob("recipes/.*")):
        shutil.rmtree(partial, ignore_errors=True)
    try:
        with sessions.begin() as session:
            station = resume(session, config.data, config.station)
            station.shifts, station.simulated = config.shifts.model_dump(mode="json"), config.simulator is not None
            return station, last_slate_number(session)
    except DBAPIError as error:
        raise UserError(f"{config.data / DATABASE_FILE}: {reason(error)}") from None


@contextmanager
def running(daemon: Daemon) -> Iterator[Daemon]:
    """Run a daemon as this process's main job: SIGTERM and Ctrl-C stop it after the slate in hand."""
    # A thread that wants the interpreter waits this long for each busy one, and a verdict needs it many times.
    sys.setswitchinterval(0.0005)
    if sys.platform == "linux":  # Otherwise each thread's own heap comes to hold a few freed frames.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    asked, started = threading.Event(), False

    def stop(*_: object) -> None:
        asked.set()
        if started:
            daemon.stop()

    before = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        with daemon:
            started = True
            if asked.is_set():
                daemon.stop()
            gc.freeze()  # A full collection would otherwise walk every imported module, in the middle of some slate.
            yield daemon
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
