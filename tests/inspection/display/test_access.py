"""Who may view and who may change, over HTTP."""

import os
import time

import pytest
from fastapi.routing import APIRoute

from inspection.display import access, pages
from inspection.display.access import CHANGING_LASTS_S, VIEWING_LASTS_S
from inspection.display.users import Role, add_user, one_off_sign_in, remove_user, set_password
from tests.inspection.display.stations import PASSWORD, hand_fed

OPERATORS = {"/lot", "/acknowledge", "/review/1", "/review/1/outline"}
ANYBODYS = {"/sign-in", "/sign-out", "/reports"}


def paths(method):
    """Of every route, so that a new one cannot be forgotten."""
    routers = [module.router for module in vars(pages).values() if hasattr(module, "router")]
    routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
    values = {"slate_number": 1, "revision": "0" * 16, "index": 1, "slot": "recipe", "layer": "regions", "file": "a"}
    return {route.path.format(**values) for route in routes if method in route.methods}


def test_every_change_needs_its_role(line):
    changes = paths("POST") - ANYBODYS
    assert changes > OPERATORS | {"/shadow", "/teach", "/roll-back"}
    with line.client() as nobody, line.client("olive") as operator:
        assert {path: nobody.post(path).status_code for path in changes} == dict.fromkeys(changes, 401)
        assert {path for path in changes if operator.post(path).status_code != 403} == OPERATORS


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example"},
    ],
)
def test_another_site_or_host_is_refused_even_with_a_sign_in(line, headers):
    with line.client("erin") as client:
        assert client.post("/lot", data={"lot": "forged"}, headers=headers).status_code in (400, 403)
        assert client.get("/history", headers=headers).status_code in (400, 403)
    assert line.station.status().lot != "forged"


def test_a_link_from_another_site_opens_a_page_that_cannot_be_framed(line):
    with line.client() as client:
        answer = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert answer.status_code == 200
    assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]


def test_served_beyond_loopback_viewing_needs_a_sign_in(tmp_path):
    with hand_fed(tmp_path, web={"port": 0, "allowed_hosts": ["line-1.example"]}) as line:
        with line.client(headers={"Host": "line-1.example"}) as client:
            views = paths("GET") - {"/sign-in"}
            assert {path: client.get(path).status_code for path in views} == dict.fromkeys(views, 401)
            assert client.post("/reports").status_code == 401
            assert client.get("/history", headers={"Accept": "text/html"}).headers["location"].startswith("/sign-in")
            assert client.get("/sign-in").status_code == 200
        with line.client("olive") as client:
            assert client.get("/history").status_code == 200


def test_a_proxy_does_not_count_as_loopback(line):
    with line.client() as client:
        assert client.get("/", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 401


def test_no_password_is_asked_for_or_taken_over_a_network_in_the_clear(tmp_path):
    web, olive = {"port": 0, "allowed_hosts": ["line-1.example"]}, {"name": "olive", "password": PASSWORD}
    from_afar = {"Host": "line-1.example", "X-Forwarded-For": "192.0.2.1"}
    with hand_fed(tmp_path, web=web) as line, line.client(headers=from_afar) as client:
        for answer in (client.get("/sign-in"), client.post("/sign-in", data=olive)):
            assert (answer.status_code, "needs HTTPS" in answer.text) == (403, True)
        over_tls = {"X-Forwarded-Proto": "https", "Origin": "https://line-1.example"}
        assert client.post("/sign-in", data=olive, headers=over_tls).headers["set-cookie"].endswith("; secure")


def test_an_engineer_who_has_been_idle_signs_in_again(line, monkeypatch):
    with line.client("erin") as client:
        assert "set-cookie" in client.post("/shadow", data={"on": False}).raise_for_status().headers
        monkeypatch.setattr(access, "ENGINEER_IDLE_S", 0)
        assert client.post("/shadow", data={"on": True}).status_code == 401
        assert client.post("/lot", data={"lot": "idle"}).status_code == 200
    assert not line.station.status().shadow


def test_repeated_failures_must_wait_and_name_no_user(line):
    with line.client() as client:
        answers = [client.post("/sign-in", data={"name": "nobody", "password": "guess"}) for _ in range(9)]
        wrong = client.post("/sign-in", data={"name": "olive", "password": "guess"})
    assert [answer.status_code for answer in answers[:5]] == [401] * 5
    assert 429 in [answer.status_code for answer in answers[5:]]
    assert wrong.json() == answers[0].json()


@pytest.mark.parametrize("how", ["sign out", "new password", "removal"])
def test_a_copied_cookie_is_worthless_afterwards(line, how):
    name = how.replace(" ", "-")
    with line.station.sessions.begin() as session:
        add_user(session, "test", name, Role.OPERATOR, PASSWORD)
    with line.client(name) as client, line.client(cookies=dict(client.cookies)) as copy:
        assert copy.post("/lot", data={"lot": name}).status_code == 200
        with line.station.sessions.begin() as session:
            if how == "sign out":
                client.post("/sign-out")
            elif how == "new password":
                set_password(session, "test", name, PASSWORD + "!")
            else:
                remove_user(session, "test", name)
        assert copy.post("/lot", data={"lot": "late"}).status_code == 401


def test_an_old_sign_in_still_views_but_changes_nothing(line):
    def age(seconds):
        for ticket in line.station.config.data.glob("sign-ins/*.ticket"):
            os.utime(ticket, (time.time() - seconds,) * 2)

    with line.client("olive", headers={"Forwarded": "for=192.0.2.1"}) as client:
        age(CHANGING_LASTS_S + 1)
        assert (client.get("/").status_code, client.post("/lot").status_code) == (200, 401)
        age(VIEWING_LASTS_S + 1)
        assert client.get("/").status_code == 401


def test_the_demos_password_is_new_each_time(line):
    (name, old), (_, new) = one_off_sign_in(line.station.sessions), one_off_sign_in(line.station.sessions)
    with line.client() as client:
        assert client.post("/sign-in", data={"name": name, "password": old}).status_code == 401
        answer = client.post("/sign-in", data={"name": name, "password": new, "next": "//elsewhere.example"})
    assert answer.json() == {"go": "/"}
    assert "httponly; samesite=strict" in answer.headers["set-cookie"]


@pytest.mark.parametrize(
    ("method", "path", "data", "status", "words"),
    [
        ("POST", "/lot", {"lot": "x" * 100_000}, 413, "Too Large"),
        ("POST", "/lot", {"lot": "two\nlines"}, 400, "one line"),
        ("POST", "/references", {"count": "3"}, 400, "from 10 to 200"),
        ("POST", "/reports", {"kind": "csv", "by": "range", "start": "yesterday"}, 400, "not a date"),
        ("POST", "/reports", {"kind": "csv", "by": "shift", "shift": "9999-12-31 night"}, 400, "choose one"),
        ("POST", "/review/1", {"deserved": "maybe"}, 400, "good or defective"),
        ("POST", "/review/1", {"deserved": "fail", "kind": "gremlin"}, 400, "not one of the plant's kinds"),
        ("POST", "/review/1", {"deserved": "fail", "box": "9000,0,5,5"}, 400, "inside the image"),
        ("GET", "/history?start=2027-02-02&end=2027-02-01", None, 400, "must be later"),
        ("GET", "/history?before=99999999999999999999999", None, 400, "before"),
        ("GET", "/slates/987654", None, 404, "no slate 987654"),
        ("GET", "/recipes/nonesuch", None, 404, "no recipe revision"),
        ("GET", "/reports/slatecheck.db", None, 404, "no longer kept"),
    ],
)
def test_bad_input_gets_one_line_with_the_cause(line, method, path, data, status, words):
    if line.station.latest() is None:
        line.good()
    with line.client("erin") as client:
        answer = client.request(method, path, data=data)
    assert (answer.status_code, words in answer.text) == (status, True), answer.text
