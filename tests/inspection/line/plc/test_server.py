import re
import threading
import time
from pathlib import Path

import pytest

from grading.verdict import Verdict
from inspection.errors import UserError
from inspection.line.plc.registers import Alarm, Controls, Fault, Status, Token
from inspection.line.plc.server import PlcServer
from inspection.line.plc.settings import PlcSettings
from inspection.toml_files import validate
from tests.inspection.line.plc.gate import Gate

SETTINGS = PlcSettings(port=0, token_window_ms=(0, 200), hold_s=60, stall_s=60)
READY = Status(ready=True, fault=Fault.NONE)


@pytest.fixture
def server():
    with PlcServer(SETTINGS) as server:
        yield server


@pytest.fixture
def gate(server):
    with Gate(server.port) as gate:
        yield gate


def pass_a_slate(server, gate):
    server.show(READY)
    server.beat()
    value = gate.see_slate()
    token = server.take_writes()[-1]
    assert server.publish(Verdict.PASS, slate_number=70_000, edge_s=token.at_s, token=token)
    return value


def test_starts_not_ready_and_reading_does_not_advance_the_heartbeat(gate):
    assert gate.read() == gate.read()
    assert (gate.read().status, gate.read().heartbeat, gate.read().results) == (Status(), 0, ())


def test_status_reaches_the_plc(server, gate):
    status = Status(True, Fault.BLUR, Alarm.LANE | Alarm.ARCHIVE, True, False, True, 100_000, 70_000, 3, 7, 20_270_102)
    server.show(status)
    server.beat()
    reading = gate.read()
    assert (reading.status, reading.seen, reading.heartbeat) == (status, 170_003, 1)


def test_a_verdict_comes_with_its_token_and_our_number(server, gate):
    token = pass_a_slate(server, gate)
    assert gate.lets_through(token)
    assert not gate.lets_through(token + 1)
    assert gate.read().results[0].slate_number == 70_000


def test_writes_are_handed_over_in_order_with_their_times(server, gate):
    before_s = time.monotonic()
    gate.see_slate(9)
    gate.control(belt_running=False, challenge=True, recipe_number=4, lot_number=1 << 20)
    greeting, token, controls = server.take_writes()
    assert greeting.belt_running
    assert token == Token(9, token.at_s)
    assert controls == Controls(False, False, True, False, 4, 1 << 20, controls.at_s)
    assert before_s <= token.at_s <= controls.at_s <= time.monotonic()


def test_no_client_can_write_the_stations_registers(server, gate):
    before = gate.read()
    server.take_writes()
    client = gate.client
    replies = [
        *(client.write_register(address, 1) for address in (0, 1, 21, 119, 120, 199, 205)),
        client.write_registers(199, [1, 1]),
        client.write_registers(204, [1, 1]),
        client.write_coil(200, True),
        client.write_coil(1, True),
        client.mask_write_register(address=1, and_mask=0, or_mask=1),
        client.readwrite_registers(read_address=0, read_count=1, write_address=21, values=[1]),
    ]
    assert all(reply.isError() for reply in replies)
    assert gate.read() == before
    assert server.take_writes() == []


def test_input_registers_any_unit_id_and_write_then_read_work(gate):
    gate.read()
    assert gate.client.read_input_registers(0, count=1, device_id=255).registers == [1]
    assert gate.client.readwrite_registers(read_address=16, read_count=1, write_address=200, values=[8]).registers == [
        8
    ]


def test_nothing_survives_a_restart_on_the_same_port(server, gate):
    token = pass_a_slate(server, gate)
    server.stop()
    assert not gate.lets_through(token)
    with PlcServer(SETTINGS.model_copy(update={"port": server.port})) as again:
        assert gate.wait(lambda _: True).results == ()
        assert gate.lets_through(pass_a_slate(again, gate))
        assert not gate.lets_through(token)


def test_a_read_never_mixes_two_results():
    done = threading.Event()

    def publish():
        number = 0
        while not done.wait(0.0002):
            number += 1
            verdict = Verdict.PASS if number % 2 else Verdict.FAIL
            server.publish(verdict, slate_number=number * 65537, edge_s=time.monotonic())

    with PlcServer(PlcSettings(port=0)) as server, Gate(server.port) as gate:
        publisher = threading.Thread(target=publish)
        publisher.start()
        try:
            readings = [gate.wait(lambda reading: reading.results) for _ in range(50)]
        finally:
            done.set()
            publisher.join()
    for result in (result for reading in readings for result in reading.results):
        assert result.slate_number % 65537 == 0
        assert (result.verdict is Verdict.PASS) == bool(result.slate_number % 2)


def test_a_taken_port_is_named(server):
    with pytest.raises(UserError, match=f"127.0.0.1:{server.port}"):
        PlcServer(PlcSettings(port=server.port)).start()


@pytest.mark.parametrize("window", [[200, 100], [0, 400_000]])
def test_an_impossible_window_is_refused(window):
    with pytest.raises(UserError, match="token_window_ms"):
        validate({"token_window_ms": window}, PlcSettings, "line.toml")


def test_the_manual_lists_every_code():
    page = (Path(__file__).parents[4] / "docs/plc.md").read_text()
    listed = set(re.findall(r"^\| (\d+) \| `([A-Z_]+)`", page, re.MULTILINE))
    faults = {(str(fault.value), fault.name) for fault in Fault}
    assert listed == faults | {(str(alarm.bit_length() - 1), alarm.name) for alarm in Alarm}
