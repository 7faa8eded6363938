from hypothesis import given, settings
from hypothesis import strategies as st

from inspection.line.plc.pairing import AMBIGUOUS, BELT_STOPPED, NO_SLATE, NO_TOKEN, REUSED, Pairer, Pairing
from inspection.line.plc.registers import Controls, Token

WINDOW_MS = (100, 300)
seeded = settings(derandomize=True, deadline=None, max_examples=100)


def play(writes, edges_s, window_ms=WINDOW_MS, lag_s=0.0):
    """Tell a pairer of each event as it happens, edges `lag_s` late, and settle after each."""
    pairer, pairings = Pairer(window_ms), []
    events = [(write.at_s, write) for write in writes] + [(at_s + lag_s, slate) for slate, at_s in enumerate(edges_s)]
    for now_s, event in sorted(events, key=lambda pair: pair[0]):
        if isinstance(event, int):
            pairer.edge(event, edges_s[event])
        else:
            pairer.note(event)
        pairings += pairer.settle(now_s - 1e-6, now_s - lag_s - 1e-6)
    return pairings + pairer.settle(1e6, 1e6)


def test_a_pair_waits_until_no_rival_can_come():
    pairer, token = Pairer(WINDOW_MS), Token(1, 0.0)
    pairer.note(token)
    pairer.edge(7, 0.2)
    assert pairer.settle(5.0, edges_until_s=0.25) == []
    assert pairer.settle(5.0, edges_until_s=0.31) == [Pairing(7, token)]
    assert pairer.settle(6.0, 6.0) == []


def test_each_doubt_is_named():
    one, two, again = Token(1, 0.0), Token(2, 0.05), Token(1, 0.0, reused=True)
    assert play([one], []) == [Pairing(None, one, NO_SLATE)]
    assert play([], [0.2]) == [Pairing(0, None, NO_TOKEN)]
    assert [pairing.doubt for pairing in play([one, two], [0.2])] == [AMBIGUOUS] * 3
    assert [pairing.doubt for pairing in play([one], [0.15, 0.25])] == [AMBIGUOUS] * 3
    assert play([again], [0.2]) == [Pairing(0, again, REUSED)]


def test_only_a_stop_between_eye_and_camera_matters():
    def stop(from_s, to_s):
        return [Controls(belt_running=False, at_s=from_s), Controls(belt_running=True, at_s=to_s)]

    token = Token(1, 1.0)
    assert play([token, *stop(1.05, 1.1)], [1.2]) == [Pairing(0, token, BELT_STOPPED)]
    assert Pairing(0, None, BELT_STOPPED) in play([token, *stop(1.05, 9)], [9.1])
    assert play([token, *stop(0, 0.9), *stop(1.25, 9)], [1.2]) == [Pairing(0, token)]


def test_a_belt_at_double_speed_does_not_give_a_slate_the_token_before_its_own():
    """The window suits a frame that ends 0.9 s after its token, and the frames now end after 0.45 s."""
    tokens = [Token(n + 1, n * 0.5) for n in range(5)]
    pairings = play(tokens, [token.at_s + 0.45 for token in tokens], (800, 1000))
    assert all(pairing.doubt for pairing in pairings)


def test_an_edge_told_too_late_does_not_take_an_answered_token():
    pairer = Pairer(WINDOW_MS)
    pairer.note(Token(1, 0.0))
    assert pairer.settle(1, 1)[0].doubt == NO_SLATE
    pairer.edge(0, 0.2)
    assert pairer.settle(2, 2) == [Pairing(0, None, AMBIGUOUS)]


@seeded
@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(-90, 90)), max_size=25),
    st.sampled_from([-300, 0, 200, 400]),
    st.sampled_from([0.0, 0.4]),
)
def test_a_miss_costs_only_its_own_slate(slates, travel_ms, lag_s):
    """The eye or the camera misses slates at random, with the eye after, at, or before the camera."""
    tokens = {n: Token(n + 1, n * 0.5) for n, (by_eye, _, _) in enumerate(slates) if by_eye}
    edges = {n: n * 0.5 + (travel_ms + off_ms) / 1000 for n, (_, by_camera, off_ms) in enumerate(slates) if by_camera}
    pairings = play(tokens.values(), list(edges.values()), (travel_ms - 100, travel_ms + 100), lag_s)
    sure = {list(edges)[pairing.slate]: pairing.token for pairing in pairings if pairing.doubt is None}
    assert sure == {n: token for n, token in tokens.items() if n in edges}


@seeded
@given(st.lists(st.integers(0, 300), max_size=12), st.lists(st.integers(0, 300), max_size=12), st.floats(0, 1))
def test_any_traffic_settles_once_and_as_hindsight_would(token_ticks, edge_ticks, lag_s):
    tokens = [Token(n + 1, tick / 100) for n, tick in enumerate(token_ticks)]
    edges_s = [tick / 100 + 0.005 for tick in edge_ticks]
    pairings = play(tokens, edges_s, lag_s=lag_s)
    assert sorted(each.slate for each in pairings if each.slate is not None) == list(range(len(edges_s)))
    assert sorted(each.token.value for each in pairings if each.token) == [token.value for token in tokens]
    fits = [(slate, token) for slate, at_s in enumerate(edges_s) for token in tokens if 0.1 < at_s - token.at_s < 0.3]
    alone = {(slate, token) for slate, token in fits if sum(s == slate or t == token for s, t in fits) == 1}
    alone = {(slate, token) for slate, token in alone if not any(token.at_s < t.at_s < edges_s[slate] for t in tokens)}
    assert {(each.slate, each.token) for each in pairings if each.doubt is None} == alone
