"""A real Modbus client that plays the PLC. It decodes by the numbers in docs/plc.md, not by the server's code."""

import threading
import time
from dataclasses import dataclass, replace

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from grading.verdict import Verdict
from inspection.line.plc.registers import Alarm, Controls, Fault, Status

VERDICTS = {1: Verdict.PASS, 2: Verdict.FAIL, 3: Verdict.UNINSPECTED}


@dataclass(frozen=True)
class Result:
    token: int
    verdict: Verdict
    slate_number: int
    age_ms: int


@dataclass(frozen=True)
class Reading:
    status: Status
    heartbeat: int
    seen: int
    last_token: int
    awaits_zero: bool
    results: tuple[Result, ...]

    def verdict(self, token):
        return next((result.verdict for result in self.results if result.token == token), None)


def decode(words):
    def long(address):
        return words[address] * 65536 + words[address + 1]

    ready, shadow, gate_test, challenge, awaits_zero = (bool(words[1] & 1 << bit) for bit in range(5))
    modes = (shadow, gate_test, challenge)
    status = Status(ready, Fault(words[3]), Alarm(words[4]), *modes, long(10), long(12), long(14), words[5], long(6))
    results = tuple(
        Result(words[at], VERDICTS[words[at + 1]], long(at + 2), words[at + 4])
        for at in range(20, 120, 5)
        if words[at + 1]
    )
    return Reading(status, words[2], long(8), words[16], awaits_zero, results)


class Gate:
    """Thread-safe. Raises ConnectionError while the station is down, and reconnects by itself."""

    def __init__(self, port):
        self.client = ModbusTcpClient("127.0.0.1", port=port, timeout=10, retries=0)
        self.token = 0
        self._controls = Controls(belt_running=True)
        self._greeted = False
        self._lock = threading.RLock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.client.close()

    def see_slate(self, token=None):
        """Write the next token, as when the photo-eye sees a leading edge."""
        with self._lock:
            self.token = self.token % 65535 + 1 if token is None else token
            self._ask(self.client.write_register, 200, self.token)
            return self.token

    def control(self, **changes):
        with self._lock:
            self._controls = replace(self._controls, **changes)
            self._ask(self.client.write_registers, 201, self._control_words())

    def read(self):
        return decode(self._ask(self.client.read_holding_registers, 0, count=120).registers)

    def verdict(self, token):
        return self.read().verdict(token)

    def lets_through(self, token):
        """Decide as the documented PLC program does outside shadow mode."""
        try:
            return self.verdict(token) is Verdict.PASS
        except ConnectionError:
            return False

    def wait(self, condition, timeout_s=30):
        """Return the first reading that meets the condition."""
        deadline_s = time.monotonic() + timeout_s
        while True:
            try:
                last = self.read()
                if condition(last):
                    return last
            except ConnectionError as error:
                last = error
            assert time.monotonic() < deadline_s, f"the PLC waited in vain; it last got {last!r}"
            time.sleep(0.01)

    def _control_words(self):
        wanted = self._controls
        flags = wanted.belt_running + 2 * wanted.gate_test + 4 * wanted.challenge + 8 * wanted.acknowledge
        return [flags, wanted.recipe_number, *divmod(wanted.lot_number, 65536)]

    def _ask(self, request, *arguments, **options):
        with self._lock:
            try:
                if not self._greeted:
                    self.client.write_registers(200, [0, *self._control_words()])
                    self._greeted = True
                reply = request(*arguments, **options)
            except (ModbusException, OSError) as error:
                self._greeted = False
                self.client.close()
                raise ConnectionError(str(error)) from error
        assert not reply.isError(), reply
        return reply
