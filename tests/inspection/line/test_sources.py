from acquisition.assembler import Slate
from acquisition.image import Image
from acquisition.source import Frame
from inspection.line.config import LineConfig
from inspection.line.sources import make_cutter, slate_images
from tests.inspection.line.rig import belt, slate, strips


def config(**tables):
    return LineConfig.model_validate({"station": "a", "data": "unused"} | tables)


def faults_of_slates(cutter, frames):
    return [cut.image.faults for frame in frames for cut in cutter.push(frame) if isinstance(cut, Slate)]


def frame(pixels, **fields):
    return Frame(Image(pixels, 8), **{"received_s": 0.0} | fields)


def test_slates_are_cut_from_the_belt_with_no_recipe():
    images = slate_images(config(simulator={"product": "small", "slates": 3, "slates_per_s": 100}))
    assert [image.faults for image in images] == [()] * 3


def test_with_no_recipe_a_slate_taken_for_the_belt_is_put_right():
    cutter = make_cutter(config(camera={"longest_slate_rows": 1200}), None)
    rows = [*strips(slate())[3:], *[belt()] * 20, *strips(slate(1))]
    assert faults_of_slates(cutter, map(frame, rows))[-1] == ()


def test_a_loss_on_the_empty_belt_counts_only_if_it_could_hide_a_slate_that_no_token_counts(small_recipe):
    def slates_hidden_by(lost, **plc):
        frames = [frame(belt()), frame(belt(), lost_before=lost), frame(belt())]
        return len(faults_of_slates(make_cutter(config(camera={}, plc=plc), small_recipe), frames))

    assert [slates_hidden_by(1), slates_hidden_by(6), slates_hidden_by(6, token_window_ms=(0, 100))] == [0, 1, 0]


def test_frames_that_queued_are_not_double_triggers_and_a_break_invents_no_slate():
    cutter, pixels = make_cutter(config(camera={"mode": "area"}), None), slate().pixels
    assert len(faults_of_slates(cutter, [frame(pixels, camera_s=at_s) for at_s in (0.0, 0.02, 1.0)])) == 2
    cutter.flush("unplugged")
    assert faults_of_slates(cutter, [frame(pixels, camera_s=0.0, lost_before=1)]) == [()]
