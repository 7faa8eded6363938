from dataclasses import replace
from functools import cache
from itertools import cycle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.assembler import (
    ALREADY_THERE,
    FORMAT_CHANGED,
    LINES_LOST,
    TOO_LONG,
    Assembler,
    Belt,
    LeadingEdge,
    Slate,
    measure_belt,
)
from acquisition.image import Image
from acquisition.simulator.render import empty_belt, render
from acquisition.simulator.scenes import SCENES
from acquisition.source import Frame

BELT = Belt(np.full(256, 0.6, np.float32), 0.25)


def belt_with(*slates, rows=1500):
    """A pale belt with dark slates between the given rows."""
    pixels = np.full((rows, 256), 153.0)
    for first, end in slates:
        pixels[first:end, 40:200] = 64
    return (pixels * np.random.default_rng(0).normal(1, 0.04, pixels.shape)).astype(np.uint8)


def strips(pixels, heights=(100,), bits=8):
    frames, first = [], 0
    heights = cycle(heights)
    while first < len(pixels):
        height = next(heights)
        frames.append(Frame(Image(pixels[first : first + height], bits), received_s=first + height))
        first += height
    return frames


def slates_of(assembler, frames, before=()):
    events = [*before, *(event for frame in frames for event in assembler.push(frame))]
    assert [type(event) for event in events] == [LeadingEdge, Slate] * (len(events) // 2)
    return events[1::2]


def faults_of(assembler, frames, before=()):
    return [slate.image.faults for slate in slates_of(assembler, frames, before)]


def without(frames, first, end):
    return [*frames[:first], replace(frames[end], lost_before=end - first), *frames[end + 1 :]]


def test_a_slate_comes_with_its_margins_and_times():
    pixels = belt_with((290, 690))
    (slate,) = slates_of(Assembler(BELT), strips(pixels))
    np.testing.assert_array_equal(slate.image.pixels, pixels[290 - 48 : 690 + 48])
    assert (slate.first_s, slate.last_s, slate.image.bits, slate.image.faults) == (400, 800, 8, ())


@cache
def simulated_belt():
    scene = SCENES["small"]
    gap = empty_belt(scene, 60)
    pictures = [render(scene, seed, defect=case).image for seed, case in enumerate([None, "touching", "no_paint"])]
    pixels = np.concatenate([part.pixels for picture in pictures for part in (gap, picture)] + [gap.pixels])
    belt = measure_belt(gap)
    return belt, pixels, slates_of(Assembler(belt, max_rows=1000), strips(pixels, [len(pixels)]))


def assert_cut_the_same(heights):
    belt, pixels, expected = simulated_belt()
    found = slates_of(Assembler(belt, max_rows=1000), strips(pixels, heights))
    assert [slate.image.faults for slate in found] == [(), (TOO_LONG,), ()]
    for slate, other in zip(found, expected, strict=True):
        assert np.array_equal(slate.image.pixels, other.image.pixels)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.lists(st.integers(1, 60) | st.integers(1, 3000), max_size=6), st.integers(20, 3000))
def test_images_do_not_depend_on_the_strips(heights, last):
    assert_cut_the_same([*heights, last])


def test_strips_of_one_row():
    assert_cut_the_same([1])


@pytest.mark.parametrize("name", ["small", "small-mono"])
@pytest.mark.parametrize("lamp", [0.7, 1.2])
def test_whole_slates_on_either_belt_whatever_the_lamp(name, lamp):
    scene, light = SCENES[name], {"lamp": lamp, "lens_dirt": 0.5}
    assembler = Assembler(replace(measure_belt(empty_belt(scene, 64)), slate_level=np.mean(scene.product.paint)))
    gap = empty_belt(scene, 100, 1, **light).pixels
    for seed, (skew_deg, brightness) in enumerate([(10, 0.07), (-10, -0.07), (0, 0.35), (3, -0.35)]):
        sample = render(scene, seed, skew_deg=skew_deg, brightness=brightness, bow=0.15, crumbs=10, **light)
        frames = strips(np.concatenate([gap, sample.image.pixels, gap]), bits=scene.rig.bits)
        (slate,) = slates_of(assembler, frames)
        assert slate.image.faults == ()
        assert len(slate.image.pixels) >= np.ptp(sample.truth.corners_px[:, 1]) + 2 * 32


def test_crumbs_and_a_dead_lamp_are_not_slates():
    pixels, assembler = belt_with((300, 320)), Assembler(BELT)
    pixels[500:900, 100:120] = 20
    pixels[1000:] = np.random.default_rng(0).integers(0, 2, (500, 256))
    assert slates_of(assembler, strips(pixels)) == []


@pytest.mark.parametrize(("first", "end"), [(4, 5), (2, 4), (1, 5), (6, 8), (7, 8), (2, 3)])
def test_lost_frames_spoil_their_slate_once_and_no_other(first, end):
    frames = without(strips(belt_with((310, 690), (1000, 1400))), first, end)
    assert faults_of(Assembler(BELT), frames) == [(LINES_LOST,), ()]


def test_a_loss_on_the_empty_belt_counts_only_if_it_could_hide_a_slate():
    frames = strips(belt_with((1000, 1400)))
    assert faults_of(Assembler(BELT), without(frames, 2, 4)) == [()]
    assert faults_of(Assembler(BELT), without(frames, 2, 6)) == [(LINES_LOST,), ()]


def test_a_faulty_frame_passes_its_fault_on_and_its_pixels_are_not_believed():
    frames = strips(belt_with((310, 690)))
    frames[4] = Frame(replace(frames[0].image, faults=("incomplete",)), 0)
    assert faults_of(Assembler(BELT), frames) == [("incomplete",)]


def test_a_slate_that_was_there_at_the_start():
    assert faults_of(Assembler(BELT), strips(belt_with((0, 300), (600, 1000)))) == [(ALREADY_THERE,), ()]


def test_the_cap_gives_one_faulty_image():
    pixels = belt_with((100, 5000), (5200, 5500), rows=5600)
    long, following = slates_of(Assembler(BELT, max_rows=600), strips(pixels))
    assert (len(long.image.pixels), long.image.faults, following.image.faults) == (600, (TOO_LONG,), ())


@pytest.mark.parametrize("method", ["disturb", "flush"])
@pytest.mark.parametrize(("at", "expected"), [(1, ()), (3, ("stopped",)), (5, ("stopped",))])
def test_the_caller_can_spoil_the_slate_under_the_camera(method, at, expected):
    assembler, frames = Assembler(BELT), strips(belt_with((290, 690), (1000, 1400)))
    events = [event for frame in frames[:at] for event in assembler.push(frame)]
    assert len(events) == (at == 5)
    events += getattr(assembler, method)("stopped") or []
    assert faults_of(assembler, frames[at:], events) == [expected, ()]


def test_a_new_belt_and_cap_wait_for_the_slate_in_hand():
    assembler, frames = Assembler(BELT), strips(belt_with((290, 690), (1000, 1400)))
    events = [event for frame in frames[:5] for event in assembler.push(frame)]
    assembler.set_belt(Belt(BELT.profile / 2), max_rows=200)
    assert faults_of(assembler, frames[5:], events) == [(), (TOO_LONG,)]


def test_a_change_of_width_spoils_only_the_slate_in_hand():
    pixels = belt_with((290, 690), (1000, 1400))
    frames = strips(pixels[:500]) + strips(pixels[500:, :230])
    assert faults_of(Assembler(BELT), frames) == [(FORMAT_CHANGED,), ()]


def wide_belt(skew_deg=0, gap_rows=1000):
    """A full-width belt with two slates 1,300 px wide, and their first and last rows."""
    pixels, spans, top = np.full((3000, 2048), 153, np.uint8), [], 400
    for _ in range(2):
        corners = cv2.boxPoints(((1100, 0), (1300, 400), skew_deg))
        corners[:, 1] += top - corners[:, 1].min()
        cv2.fillConvexPoly(pixels, corners.round().astype(np.int32), 64)
        spans.append((top, round(corners[:, 1].max())))
        top = spans[-1][1] + gap_rows
    return pixels * np.random.default_rng(0).normal(1, 0.04, pixels.shape), spans


def stain(pixels):
    pixels[100:250, 300:400] *= 0.5
    pixels[1300:1500, 900:1000] *= 1.5


def lane(pixels):
    pixels[:, 100:200] *= 0.6


def mottle(pixels):
    blotches = cv2.GaussianBlur(np.random.default_rng(1).normal(size=pixels.shape).astype(np.float32), (0, 0), 6)
    pixels *= 1 + 0.08 * blotches / blotches.std()


@pytest.mark.parametrize("soil", [stain, lane, mottle])
@pytest.mark.parametrize("slate_columns", [None, 1300], ids=["untaught", "taught"])
def test_a_soiled_belt_is_no_slate_and_cuts_off_no_corner(soil, slate_columns):
    pixels, spans = wide_belt(skew_deg=10)
    soil(pixels)
    pixels = pixels.clip(0, 255).astype(np.uint8)
    belt = Belt(np.full(2048, 0.6, np.float32), 0.25, slate_columns)
    for slate, (top, bottom) in zip(slates_of(Assembler(belt), strips(pixels)), spans, strict=True):
        assert slate.image.faults == ()
        assert pixels[top - 32 : bottom + 32].tobytes() in slate.image.pixels.tobytes()


@pytest.mark.parametrize("skew_deg", [0, 10])
def test_slates_a_margin_apart_are_two(skew_deg):
    pixels, _ = wide_belt(skew_deg, gap_rows=50)
    belt = Belt(np.full(2048, 0.6, np.float32), 0.25, 1300)
    assert faults_of(Assembler(belt), strips(pixels.astype(np.uint8))) == [(), ()]
