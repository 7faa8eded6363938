"""An operator's flows, in a browser."""

import re
import threading
from dataclasses import replace

import cv2
import numpy as np
from playwright.sync_api import expect
from sqlalchemy import select

from inspection.display.wording import defect_words
from inspection.records.models import LabelRow
from tests.inspection.display.browsers import expect_painted, expect_picture, press, tab
from tests.inspection.display.stations import PASSWORD, hand_fed, sample, wait_for

MARKUP = '<img src=x onerror="throw 1"> & "7"'


def banner(page):
    return page.locator(".banner:visible .word")


def test_the_live_page_shows_each_verdict_and_keeps_the_rejects(line, visitor):
    visitor.goto("/")
    failed = line.defective()
    expect(banner(visitor)).to_have_text("FAIL")
    expect(visitor.locator(".reason-line")).to_contain_text(defect_words(line.station.latest().inspection.defects[0]))
    expect_painted(visitor.get_by_label("The worst defect, magnified"))

    line.send(replace(sample().image, faults=("a frame was lost",)))
    expect(banner(visitor)).to_have_text("NOT INSPECTED")
    expect(visitor.locator(".reason-line")).to_contain_text("frame was lost")

    wait_for(lambda: line.station.status().ready)
    passed = line.good()
    expect(banner(visitor)).to_have_text("PASS")
    expect(visitor.locator("#banner")).to_contain_text(f"Slate {passed}")
    expect_painted(visitor.get_by_label("The slate", exact=True))
    expect_painted(visitor.locator(f"#reject-{failed} canvas"))
    expect(visitor.locator("[data-count=seen]")).to_have_text(re.compile(r"[1-9]"))


def test_a_pass_gives_way_when_the_verdict_loop_hangs(line, visitor):
    visitor.goto("/")
    release = threading.Event()
    line.station.subscribe(lambda _outcome: release.wait())
    try:
        line.belt.images.put(sample().image)
        expect(banner(visitor)).to_have_text("STALLED")
    finally:
        release.set()
    line.good()
    expect(banner(visitor)).to_have_text("PASS")


def test_a_change_asks_for_a_sign_in_and_a_lot_stays_text(line, visitor):
    visitor.goto("/")
    visitor.locator("#lot").click()
    visitor.get_by_label("New lot").fill(MARKUP)
    press(visitor, "Set lot")
    dialog = visitor.locator("#sign-in-dialog")
    expect(dialog).to_contain_text("Sign in as an operator")
    dialog.get_by_label("Name").fill("Olive ")
    dialog.get_by_label("Password").fill("not the password")
    press(dialog, "Sign in")
    expect(dialog).to_contain_text("The name or the password is wrong")
    assert line.station.status().lot != MARKUP

    dialog.get_by_label("Password").fill(PASSWORD)
    press(dialog, "Sign in")
    expect(visitor.locator(".account")).to_contain_text("olive")
    expect(visitor.locator("#lot b")).to_have_text(MARKUP)
    assert line.changes("set lot")[-1][::2] == ("olive", MARKUP)
    visitor.goto("/audit")
    expect(visitor.locator("tbody")).to_contain_text(MARKUP)
    visitor.locator(".account").click()
    press(visitor, "Yes")
    expect(visitor.locator(".account")).to_have_text("Sign in")


def test_an_alarm_stays_until_it_is_acknowledged(line, operator):
    for _ in range(line.station.config.health.reject_run):
        line.defective()
    line.good()
    operator.goto("/history")
    alarm = operator.locator(".alarm-row.alarm", has_text="in a row")
    press(alarm, "Acknowledge")
    assert wait_for(lambda: line.changes("acknowledge"))[-1][0] == "olive"
    expect(alarm.get_by_role("button")).to_have_count(0)


def test_history_filters_and_pages(line, visitor):
    line.station.set_lot("test", "paged")
    failed = line.defective()
    last = [line.good() for _ in range(26)][-1]
    visitor.goto("/history")
    visitor.get_by_label("Lot", exact=True).fill("paged")
    press(visitor, "Show")
    visitor.wait_for_url("**lot=paged**")
    numbers = visitor.locator(".row-link")
    expect(numbers).to_have_text([str(number) for number in range(last, last - 25, -1)])
    visitor.get_by_role("link", name="Older").click()
    expect(numbers).to_have_text([str(failed + 1), str(failed)])
    visitor.get_by_role("link", name="Newer").click()
    expect(numbers.first).to_have_text(str(last))
    visitor.get_by_label("Verdict").select_option("fail")
    press(visitor, "Show")
    expect(numbers).to_have_text([str(failed)])
    expect_picture(visitor.locator(".thumb img"))


def test_a_slate_zooms_beside_a_reference_with_its_layers(line, visitor):
    visitor.goto(f"/slates/{line.defective()}")
    press(visitor, "1:1")
    expect(visitor.locator(".zoom-level")).to_have_text("100 %")
    visitor.locator(".defect").first.click()
    slate, reference = (pane.get_attribute("viewBox") for pane in visitor.locator(".pane").all())
    left, top, width, height = map(float, slate.split())
    rows, columns = np.nonzero(sample("no_paint").mask)
    assert slate == reference
    assert left < columns.mean() < left + width and top < rows.mean() < top + height

    for layer in ("Regions", "Evidence"):
        with visitor.expect_response(f"**/{layer.lower()}.png") as answer:
            visitor.get_by_label(layer).check()
        tinted = decoded(visitor, answer.value.url)[..., 3] > 0
        assert tinted[rows, columns].mean() > 0.5 > tinted.mean()
    for picture in ("full", "reference"):
        assert decoded(visitor, f"{visitor.url}/{picture}.jpg").shape == sample().image.pixels.shape


def decoded(page, url):
    return cv2.imdecode(np.frombuffer(page.request.get(url).body(), np.uint8), cv2.IMREAD_UNCHANGED)


def test_review_mixes_in_passes_and_never_alters_a_verdict(browser, small_recipe, tmp_path):
    with hand_fed(tmp_path, small_recipe.folder) as line, tab(browser, line.url, "olive") as page:
        passed, skipped, second, first = line.good(), line.defective(), line.defective(), line.defective()
        page.goto("/review")
        heading = page.locator("#label h1")
        expect(heading).to_have_text(f"Slate {first}")
        page.get_by_label("No paint").check()
        page.get_by_role("button", name="Agree It is defective").click()
        expect(heading).to_have_text(f"Slate {second}")
        page.get_by_label("Note").fill(MARKUP)
        page.get_by_role("button", name="Disagree").click()
        expect(heading).to_have_text(f"Slate {passed}")
        page.get_by_role("button", name="Agree It is good").click()
        expect(heading).to_have_text(f"Slate {skipped}")
        page.get_by_role("link", name="Skip").click()
        expect(page.locator("main")).to_contain_text("Nothing to review")

        labels = line.rows(select(LabelRow).order_by(LabelRow.id))
        assert [(label.verdict, label.kind, label.defect_rank, label.who) for label in labels] == [
            ("fail", "no paint", 0, "olive"),
            ("pass", None, None, "olive"),
            ("pass", None, None, "olive"),
        ]
        assert line.slate(second).verdict == line.slate(second).told == "fail"
        assert len(line.changes("label")) == 3
        page.goto(f"/slates/{second}")
        expect(page.locator(".facts")).to_contain_text(MARKUP)


def test_a_box_dragged_round_a_defect_is_outlined(line, operator):
    number, mask = line.defective(), sample("no_paint").mask
    operator.goto(f"/review/{number}")
    press(operator, "Fit")
    operator.get_by_label("Box a missed defect").check()
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    on_screen = (
        "(pane, [x, y]) => { const p = new DOMPoint(x, y).matrixTransform(pane.getScreenCTM()); return [p.x, p.y] }"
    )
    pane = operator.locator(".pane").first
    operator.mouse.move(*pane.evaluate(on_screen, [x - 12, y - 12]))
    operator.mouse.down()
    operator.mouse.move(*pane.evaluate(on_screen, [x + width + 12, y + height + 12]), steps=3)
    operator.mouse.up()
    expect(operator.locator(".marked-outline")).to_have_attribute("points", re.compile(r"\d"))

    operator.get_by_role("button", name="Disagree").click()
    expect(operator.locator("#toast")).to_contain_text("A good slate has no defect")
    operator.get_by_role("button", name="Agree It is defective").click()
    operator.wait_for_url(f"**/slates/{number}")
    (label,) = line.rows(select(LabelRow).where(LabelRow.inspection_id == line.slate(number).id))
    outlined = cv2.fillPoly(np.zeros(mask.shape, np.uint8), [np.array(label.outline)], 1) > 0
    assert (outlined & mask).sum() / (outlined | mask).sum() > 0.7
    assert abs(label.x - (x - 12)) <= 2 and label.defect_rank is None


def test_every_control_suits_a_glove_and_no_page_scrolls_sideways(line, visitor):
    number, revision = line.defective(), line.station.status().revision
    smallest = """() => Math.min(...[...document.querySelectorAll("button, .button, nav a, input, select, summary")]
        .filter((control) => control.checkVisibility()).map((control) => control.getBoundingClientRect())
        .map((box) => Math.min(box.width, box.height)))"""
    for path in (
        "/",
        "/history",
        f"/slates/{number}",
        f"/review/{number}",
        "/setup",
        f"/recipes/{revision}",
        "/reports",
    ):
        visitor.goto(path)
        expect(visitor.locator("#lot")).to_be_visible()
        assert visitor.evaluate(smallest) >= 60, path
        assert visitor.locator("main").evaluate("(main) => main.scrollWidth <= main.clientWidth"), path
