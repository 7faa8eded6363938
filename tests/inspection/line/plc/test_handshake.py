from hypothesis import given, settings
from hypothesis import strategies as st

from grading.verdict import Verdict
from inspection.line.plc.handshake import MOST_WAITING_WRITES, Handshake
from inspection.line.plc.registers import TOKEN, Fault, Status
from inspection.line.plc.settings import PlcSettings
from tests.inspection.line.plc.gate import Result, decode

SETTINGS = PlcSettings(token_window_ms=(0, 200), hold_s=10)


def greeted():
    handshake = Handshake(SETTINGS)
    handshake.write(TOKEN, [0], 0)
    return handshake


def sight(handshake, value, now_s):
    handshake.write(TOKEN, [0], now_s)
    handshake.write(TOKEN, [value], now_s)
    (token,) = handshake.take_writes()
    return token


def test_ready_needs_a_recent_heartbeat():
    handshake = greeted()
    handshake.status = Status(ready=True, fault=Fault.NONE)
    assert not decode(handshake.read(0)).status.ready
    handshake.beat(1)
    assert decode(handshake.read(2)).status.ready
    assert decode(handshake.read(4)).status == Status(ready=False, fault=Fault.STALLED)


def test_a_token_repeated_from_before_a_restart_is_no_sighting():
    handshake = Handshake(SETTINGS)
    handshake.write(TOKEN, [41], 0)
    assert handshake.take_writes() == []
    assert decode(handshake.read(0)).awaits_zero
    assert sight(handshake, 42, 1).value == 42
    assert not decode(handshake.read(1)).awaits_zero


def test_a_block_written_on_every_scan_is_news_once():
    handshake = greeted()
    for scan in range(5):
        handshake.write(TOKEN, [7, 0, 0, 0, 0], scan)
    controls, token = handshake.take_writes()
    assert (controls.belt_running, token.value, token.at_s) == (False, 7, 0)


def test_a_result_is_given_once_and_expires():
    handshake = greeted()
    token = sight(handshake, 5, 1)
    assert handshake.publish(Verdict.FAIL, 8, 1.5, token, 2)
    assert not handshake.publish(Verdict.PASS, 9, 1.5, token, 2)
    assert decode(handshake.read(3)).results == (Result(5, Verdict.FAIL, 8, 1500),)
    assert decode(handshake.read(12)).results == ()


def test_a_long_stop_under_the_camera_does_not_spoil_a_pass():
    handshake = greeted()
    assert handshake.publish(Verdict.PASS, 1, 0, sight(handshake, 6, 0), 3600)
    assert decode(handshake.read(3601)).results == (Result(6, Verdict.PASS, 1, 65535),)


def test_a_pass_needs_a_token_where_tokens_are_used():
    handshake = greeted()
    assert not handshake.publish(Verdict.PASS, 1, 0, None, 0)
    assert decode(handshake.read(0)).results == (Result(0, Verdict.UNINSPECTED, 1, 0),)


def test_tokens_and_counters_wrap():
    handshake = greeted()
    for number, value in enumerate([1, 65535, 1]):
        token = sight(handshake, value, number * 6)
        assert decode(handshake.read(token.at_s)).verdict(value) is None
        assert handshake.publish(Verdict.PASS, (1 << 32) + number, token.at_s, token, token.at_s)
    handshake.status = Status(passed=(1 << 32) - 1, failed=2)
    reading = decode(handshake.read(12))
    assert (reading.seen, reading.results[0]) == (1, Result(1, Verdict.PASS, 2, 0))


def test_writes_that_nobody_takes_are_refused_not_hoarded():
    handshake = greeted()
    assert all(handshake.write(TOKEN, [value + 1], 0) for value in range(MOST_WAITING_WRITES))
    assert not handshake.write(TOKEN, [60_000], 0)


STEPS = st.tuples(st.sampled_from(["see", "see", "pass", "pass", "restart"]), st.integers(1, 3), st.integers(0, 7))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(STEPS, max_size=30))
def test_a_pass_is_never_read_as_another_slates(steps):
    """Three token values, late answers and restarts. A slate is on its way until its answer has expired."""
    handshake, now_s, tokens, since_restart, answered_s = greeted(), 0, [], 0, {}
    for action, choice, wait_s in steps:
        now_s += wait_s
        if action == "see":
            # Taking a slate's token is an answer too: it will get no other.
            answered_s = {slate: now_s for slate, token in enumerate(tokens) if token.value == choice} | answered_s
            tokens.append(sight(handshake, choice, now_s))
        elif action == "restart":
            handshake, since_restart = greeted(), len(tokens)
        elif len(tokens) >= choice:
            answered_s.setdefault(len(tokens) - choice, now_s)
            handshake.publish(Verdict.PASS, len(tokens) - choice, now_s, tokens[-choice], now_s)
        for result in decode(handshake.read(now_s)).results:
            if result.verdict is Verdict.PASS:
                askers = [
                    slate
                    for slate, token in enumerate(tokens)
                    if slate >= since_restart
                    and token.value == result.token
                    and now_s < answered_s.get(slate, now_s) + SETTINGS.hold_s
                ]
                assert askers == [result.slate_number]
