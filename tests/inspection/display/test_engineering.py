"""An engineer's flows, in a browser."""

import csv
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from acquisition.simulator.scenes import SCENES
from tests.inspection.display.browsers import expect_picture, press, tab
from tests.inspection.display.stations import hand_fed, sample, wait_for

SCENE = SCENES["small"]


def test_a_new_station_is_set_up_and_taught_without_a_terminal(browser, tmp_path):
    with hand_fed(tmp_path) as line, tab(browser, line.url, "erin") as page:
        page.goto("/")
        expect(page.locator(".banner:visible")).to_contain_text("NOT READY")
        page.goto("/setup")
        glaring = sample().image.pixels.copy()
        glaring[:, :50] = 255
        line.send(replace(sample().image, pixels=glaring))
        expect(page.locator("#clipping .over")).to_be_visible()
        line.good()
        expect(page.locator("#clipping")).to_contain_text("0.00")
        for name, size_mm in zip(("Across, mm", "Along, mm"), SCENE.product.size_mm, strict=True):
            page.get_by_label(name).fill(str(size_mm))
        expect(page.locator("#scale")).to_have_text(re.compile(r"\d × \d"))
        scale = [float(text) for text in page.locator("#scale").inner_text().split("×")]
        assert scale == pytest.approx(SCENE.rig.mm_per_pixel, rel=0.03)

        page.goto("/recipes")
        page.get_by_label("Slates").fill("11")
        press(page, "Collect references")
        page.wait_for_url("**/references")
        line.defective()
        expect(page.locator("[data-count]")).to_have_text("1 of 11")
        expect_picture(page.locator(".gallery img"))
        for seed in range(10):
            line.good(seed)
        page.get_by_label("Leave out 1", exact=True).check()
        page.locator("[data-enlarges]").nth(1).click()
        expect_picture(page.locator("#picture-dialog img"))
        press(page, "Close")
        page.get_by_label("Product name").fill("Blue <b>black</b>")
        for name, size_mm in zip(("Across, mm", "Along, mm"), SCENE.product.size_mm, strict=True):
            page.get_by_label(name).fill(str(size_mm))
        press(page, "Teach")
        expect(page.get_by_role("heading", name="10 references")).to_be_visible()
        assert line.station.recipe is None

        press(page, "Activate", confirm=True)
        expect(page.locator("#state")).to_contain_text("Blue <b>black</b>")
        assert [line.slate(number).told for number in (line.good(3), line.defective())] == ["pass", "fail"]


def test_limits_are_previewed_activated_and_rolled_back(line, engineer):
    line.good()
    taught, failed = line.station.status().revision, line.defective()
    engineer.goto(f"/recipes/{taught}")
    engineer.get_by_label("Sensitivity").first.fill("lots")
    press(engineer, "See what would change")
    expect(engineer.locator("#toast")).to_contain_text("'lots' is not a number")

    engineer.get_by_label("Sensitivity").first.fill("1")
    engineer.get_by_label("Smallest defect").fill("500,5")
    press(engineer, "See what would change")
    change = engineer.locator("#preview .card", has=engineer.get_by_text(f"Slate {failed}", exact=True))
    expect(change).to_contain_text("FAIL → PASS")
    expect_picture(change.locator("img"))
    expect(engineer.locator("#preview")).to_contain_text("the line would lose at most")
    assert line.station.status().revision == taught

    press(engineer, "Activate", confirm=True)
    engineer.wait_for_url("**/recipes")
    assert line.slate(line.defective()).told == "pass"
    who, before, after = line.changes("edit limits")[-1]
    assert (who, before["smallest_defect_mm2"], after["smallest_defect_mm2"]) == ("erin", 0.5, 500.5)

    press(engineer, "Roll back", confirm=True)
    expect(engineer.locator("#toast")).to_have_text("Rolled back.")
    assert line.station.status().revision == taught
    assert line.slate(line.defective()).told == "fail"


def test_the_light_is_recalibrated_from_the_next_slates(line, engineer):
    engineer.goto("/setup")
    press(engineer, "Recalibrate the light")
    engineer.wait_for_url("**/references?purpose=light")
    for seed in range(10):
        line.good(seed)
    press(engineer, "Recalibrate")
    expect(engineer.locator(".facts")).to_contain_text("Light recalibrated from 10 slates")
    expect(engineer.get_by_text("Not active")).to_be_visible()


def test_kinds_are_learnt_from_the_labels(line, engineer):
    with line.client("olive") as client:
        for kind in ("no_paint", "debris"):
            for seed in range(7):
                number = line.send(sample(kind, seed).image)
                client.post(f"/review/{number}", data={"deserved": "fail", "kind": kind.replace("_", " ")})
            line.good()
    engineer.goto(f"/recipes/{line.station.status().revision}")
    press(engineer, "Learn kinds from the labels")
    expect(engineer.locator("aside")).to_contain_text("Debris, No paint")
    expect(engineer.locator(".facts")).to_contain_text("Learnt 2 kinds")


def test_gate_test_challenge_run_and_shadow_mode(line, engineer):
    state = engineer.locator("#state")
    engineer.goto("/setup")
    press(engineer, "Test the gate", confirm=True)
    expect(state).to_contain_text("Gate test")
    assert [line.slate(line.good()).told for _ in range(2)] == ["uninspected", "pass"]
    press(engineer, "End the gate test")
    expect(state).not_to_contain_text("Gate test")

    press(engineer, "Start a challenge run", confirm=True)
    expect(state).to_contain_text("Challenge run")
    assert line.slate(line.defective()).challenge
    expect(state).to_contain_text("1 of 1 caught")
    press(engineer, "End the challenge run")
    expect(state).not_to_contain_text("Challenge run")

    press(engineer, "Shadow mode", confirm=True)
    expect(state).to_contain_text("Gate not acting")
    press(engineer, "End shadow mode", confirm=True)
    expect(engineer.get_by_role("button", name="Shadow mode", exact=True)).to_be_visible()
    wait_for(lambda: len(line.changes("set shadow")) == 2)
    assert line.changes("set shadow") == [("erin", False, True), ("erin", True, False)]


def test_reports_for_a_shift_a_lot_and_a_range(line, visitor):
    line.station.set_lot("test", "reported")
    numbers = [line.good(), line.defective()]
    line.station.set_lot("test", "another")
    with line.client("olive") as client:
        client.post(f"/review/{numbers[1]}", data={"deserved": "fail"}).raise_for_status()
    visitor.goto("/reports")
    visitor.get_by_role("radio", name="Lot").check()
    visitor.get_by_role("combobox", name="Lot").fill("reported")
    press(visitor, "CSV of the slates")
    address = visitor.get_by_role("row", name="CSV").get_by_role("link").get_attribute("href")
    rows = csv.DictReader(visitor.request.get(address).body().decode("utf-8-sig").splitlines())
    assert [int(row["slate_number"]) for row in rows] == numbers

    visitor.get_by_role("radio", name="Range").check()
    visitor.get_by_label("From", exact=True).fill("2020-01-01T06:00")
    press(visitor, "Accuracy report")
    expect(visitor.get_by_role("row", name="Accuracy report")).to_contain_text("From 2020-01-01 06:00 until now")

    visitor.get_by_role("radio", name="Shift").check()
    seen_in = line.station.config.shifts.at(line.slate(numbers[0]).seen_at)
    visitor.get_by_role("combobox", name="Shift").select_option(f"{seen_in.day} {seen_in.name}")
    press(visitor, "Production report")
    visitor.goto(visitor.get_by_role("row", name="Production").get_by_role("link", name="Open").get_attribute("href"))
    expect(visitor.locator("body")).to_contain_text("Yield")
