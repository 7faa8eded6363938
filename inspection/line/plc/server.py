"""The Modbus TCP server, on a thread of its own."""

import asyncio
import threading
import time
from concurrent.futures import Future
from typing import Any, Self

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from grading.verdict import Verdict
from inspection.errors import UserError
from inspection.line.plc import registers
from inspection.line.plc.handshake import Handshake
from inspection.line.plc.registers import Controls, Status, Token
from inspection.line.plc.settings import PlcSettings

# Read holding, read input, write one, write several, and write-then-read. The map has no coils.
REGISTER_FUNCTIONS = frozenset({3, 4, 6, 16, 23})

# A PLC that loses power never closes its connection, and over months those would use up all that are allowed.
LONGEST_SILENCE_S = 600.0


class PlcServer:
    """Serves the register map. Any thread may call its methods, and none waits on the network."""

    def __init__(self, settings: PlcSettings) -> None:
        self.port = settings.port
        self._settings = settings
        self._handshake = Handshake(settings)
        self._lock = threading.Lock()
        self._running: tuple[threading.Thread, ModbusTcpServer] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Listen, and set `port`. Raises UserError if the address cannot be used."""
        listening: Future[ModbusTcpServer] = Future()
        thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)), name="plc", daemon=True)
        thread.start()
        try:
            self._running = thread, listening.result()
        except RuntimeError as error:
            raise UserError(
                f"cannot listen for the PLC on {self._settings.host}:{self._settings.port}; "
                "check that plc.host is an address of this machine and that plc.port is free"
            ) from error

    def stop(self) -> None:
        """Close every connection. Safe to call twice."""
        if self._running is not None:
            (thread, server), self._running = self._running, None
            asyncio.run_coroutine_threadsafe(server.shutdown(), server.loop)
            thread.join()

    def beat(self) -> None:
        """Advance the heartbeat. Only the working inspection loop may call this."""
        with self._lock:
            self._handshake.beat(time.monotonic())

    def show(self, status: Status) -> None:
        """Replace the status."""
        with self._lock:
            self._handshake.status = status

    def take_writes(self) -> list[Token | Controls]:
        """Return what the PLC changed since the last call, oldest first."""
        with self._lock:
            return self._handshake.take_writes()

    def publish(self, verdict: Verdict, *, slate_number: int, edge_s: float, token: Token | None = None) -> bool:
        """Show a result, where `edge_s` is `time.monotonic()` at the slate's leading edge.

        Returns False if the PLC cannot read it as given, and so will reject the slate: the token has been
        written again or answered already, or a pass lacks the token that this line needs.
        """
        with self._lock:
            return self._handshake.publish(verdict, slate_number, edge_s, token, time.monotonic())

    async def _serve(self, listening: Future[ModbusTcpServer]) -> None:
        try:
            blocks = [
                SimData(0, count=registers.STATION_WORDS, datatype=DataType.REGISTERS, readonly=True),
                SimData(registers.TOKEN, count=registers.PLC_WORDS, datatype=DataType.REGISTERS),
            ]
            server = ModbusTcpServer(
                SimDevice(0, blocks, action=self._access),  # Device 0 answers to every unit id.
                address=(self._settings.host, self._settings.port),
                max_silence=LONGEST_SILENCE_S,
            )
            await server.serve_forever(background=True)
            listener: Any = server.transport
            self.port = listener.sockets[0].getsockname()[1]
        except Exception as error:
            listening.set_exception(error)
            return
        listening.set_result(server)
        await server.serving

    async def _access(
        self, function: int, _first: int, address: int, _count: int, words: list[int], values: list[Any] | None
    ) -> ExcCodes | None:
        """Called by pymodbus for each request at a valid address. It never yields, so a reply is of one moment."""
        if function not in REGISTER_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        with self._lock:
            if values:
                return None if self._handshake.write(address, values, time.monotonic()) else ExcCodes.DEVICE_BUSY
            words[: registers.STATION_WORDS] = self._handshake.read(time.monotonic())
        return None
