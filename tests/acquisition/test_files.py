import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, ImageOps
from PIL import Image as Pillow

from acquisition import files
from acquisition.errors import AcquisitionError
from acquisition.files import find_images, read_image, write_image
from acquisition.image import Image

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (60, 70), np.uint8)
COLOUR = RNG.integers(0, 256, (60, 70, 3), np.uint8)
DEEP_GREY = RNG.integers(0, 4096, (60, 70), np.uint16)
DEEP_COLOUR = RNG.integers(0, 4096, (60, 70, 3), np.uint16)
PICTURES = {"grey": GREY, "colour": COLOUR, "deep grey": DEEP_GREY, "deep colour": DEEP_COLOUR}


def assert_reads_as(path, pixels):
    image = read_image(path)
    np.testing.assert_array_equal(image.pixels, pixels, strict=True)
    assert image.bits == (8 if pixels.dtype == np.uint8 else None)


def saved_by_opencv(path, pixels):
    path.write_bytes(cv2.imencode(path.suffix, pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes())
    return path


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("name", ["a.png", "лист 石 1.TIF"])
def test_what_is_written_is_read_back(tmp_path, name, picture):
    write_image(tmp_path / name, Image(PICTURES[picture]))
    assert_reads_as(tmp_path / name, PICTURES[picture])
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
def test_files_from_opencv(tmp_path, suffix, picture):
    assert_reads_as(saved_by_opencv(tmp_path / f"a{suffix}", PICTURES[picture]), PICTURES[picture])


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(
    "options", [{"byteorder": ">"}, {"bigtiff": True}, {"tile": (16, 16)}, {"compression": "zlib"}], ids=str
)
def test_forms_of_tiff(tmp_path, options, picture):
    tifffile.imwrite(tmp_path / "a.tif", PICTURES[picture], **options)
    assert_reads_as(tmp_path / "a.tif", PICTURES[picture])


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(suffix, mode) for suffix in (".png", ".tif", ".bmp") for mode in ("L", "RGB", "RGBA", "P")] + [(".png", "LA")],
)
def test_grey_is_mono_however_it_was_saved(tmp_path, suffix, mode):
    Pillow.fromarray(GREY).convert(mode).save(tmp_path / f"a{suffix}")
    assert_reads_as(tmp_path / f"a{suffix}", GREY)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("pixels", [COLOUR, DEEP_COLOUR], ids=["8", "16"])
def test_alpha_is_dropped(tmp_path, suffix, pixels):
    with_alpha = np.dstack([pixels[..., ::-1], pixels[..., 0]])
    cv2.imwrite(str(tmp_path / f"a{suffix}"), with_alpha)
    assert_reads_as(tmp_path / f"a{suffix}", pixels)


def test_premultiplied_alpha_is_dropped_from_grey(tmp_path):
    opaque = np.dstack([GREY, np.full_like(GREY, 255)])
    tifffile.imwrite(tmp_path / "a.tif", opaque, photometric="minisblack", extrasamples=["assocalpha"])
    assert_reads_as(tmp_path / "a.tif", GREY)


def test_jpeg_is_read_whatever_its_name(tmp_path):
    path = saved_by_opencv(tmp_path / "a.jpg", np.full((40, 40, 3), (200, 100, 50), np.uint8))
    np.testing.assert_allclose(read_image(path.rename(tmp_path / "a.png")).pixels[20, 20], (200, 100, 50), atol=3)


def test_depth_is_told_and_never_guessed(tmp_path):
    deep = saved_by_opencv(tmp_path / "deep.png", DEEP_GREY)
    assert read_image(deep, 12).bits == 12
    assert read_image(saved_by_opencv(tmp_path / "a.png", GREY), 12).bits == 8
    with pytest.raises(AcquisitionError, match="too high for 10 bits"):
        read_image(deep, 10)


@pytest.mark.parametrize(
    "data", [b"P5\n# a camera\n2 1\n1023\n\x00\x0a\x03\xff", b"P2\r\n2 1\r\n1023\r\n10 1023\r\n"], ids=["raw", "text"]
)
def test_a_pgm_states_its_depth(tmp_path, data):
    (tmp_path / "a.pgm").write_bytes(data)
    image = read_image(tmp_path / "a.pgm")
    assert (image.pixels.tolist(), image.bits) == ([[10, 1023]], 10)


@pytest.mark.parametrize(
    ("suffix", "picture"),
    [(suffix, picture) for suffix in (".png", ".tif", ".pnm") for picture in PICTURES]
    + [(suffix, picture) for suffix in (".jpg", ".bmp") for picture in ("grey", "colour")],
)
def test_a_cut_short_file_is_refused_in_silence(tmp_path, capfd, suffix, picture):
    path = saved_by_opencv(tmp_path / f"a{suffix}", PICTURES[picture])
    data = path.read_bytes()
    for kept in (0, 0.001, 0.01, 0.5, 0.95):
        path.write_bytes(data[: int(kept * len(data))])
        with pytest.raises(AcquisitionError, match=path.name):
            read_image(path)
    assert capfd.readouterr() == ("", "")


def test_a_cut_short_tiff_whose_header_comes_first(tmp_path, capfd):
    tifffile.imwrite(tmp_path / "a.tif", COLOUR, compression="zlib")
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-300])
    with pytest.raises(AcquisitionError, match="cut short"):
        read_image(tmp_path / "a.tif")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("filler", [b"\xff\xd9", bytes(9000)], ids=["end marker", "zeros"])
def test_a_cut_short_jpeg_is_not_padded(tmp_path, progressive, filler):
    path = tmp_path / "a.jpg"
    Pillow.fromarray(COLOUR).save(path, progressive=progressive)
    path.write_bytes(path.read_bytes()[:-100] + filler)
    with pytest.raises(AcquisitionError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_is_turned_as_a_viewer_shows_it(tmp_path, orientation):
    exif = Pillow.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for name in ("a.jpg", "a.png"):
        Pillow.fromarray(COLOUR).save(tmp_path / name, exif=exif)
        with Pillow.open(tmp_path / name) as picture:
            shown = np.array(ImageOps.exif_transpose(picture))
        assert_reads_as(tmp_path / name, shown)
    for pixels in (COLOUR, COLOUR * np.uint16(257)):
        tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(ExifTags.Base.Orientation, "H", 1, orientation)])
        assert_reads_as(tmp_path / "a.tif", shown)


def test_damaged_metadata_does_not_spoil_a_picture(tmp_path):
    Pillow.fromarray(GREY).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert_reads_as(tmp_path / "a.png", GREY)


@pytest.mark.parametrize(("factor", "bits"), [(257, None), (256, None), (257, 8), (257, 12), (1, 8)])
def test_eight_bits_inside_sixteen_are_eight(tmp_path, factor, bits):
    image = read_image(saved_by_opencv(tmp_path / "a.png", COLOUR * np.uint16(factor)), bits)
    np.testing.assert_array_equal(image.pixels, COLOUR, strict=True)
    assert image.bits == 8


def test_a_dim_picture_is_not_taken_for_eight_bits(tmp_path):
    assert_reads_as(saved_by_opencv(tmp_path / "a.png", GREY.astype(np.uint16)), GREY.astype(np.uint16))


def test_a_thumbnail_is_passed_over_but_a_second_picture_is_not(tmp_path):
    picture, thumbnail = Pillow.fromarray(GREY), Pillow.fromarray(GREY[::4, ::4])
    picture.save(tmp_path / "a.tif", save_all=True, append_images=[thumbnail])
    assert_reads_as(tmp_path / "a.tif", GREY)
    shorter = Pillow.fromarray(GREY[1:, 1:])
    for name, later in (("a.tif", [thumbnail, picture]), ("b.tif", [shorter]), ("a.png", [picture.rotate(180)])):
        picture.save(tmp_path / name, save_all=True, append_images=later)
        with pytest.raises(AcquisitionError, match="several pictures"):
            read_image(tmp_path / name)


def test_a_sound_tiff_that_cannot_be_read_is_not_called_damaged(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP_COLOUR[..., :2], photometric="minisblack", extrasamples=["unassalpha"])
    with pytest.raises(AcquisitionError, match="with no alpha, or as PNG"):
        read_image(tmp_path / "a.tif")


def test_tiffs_that_would_be_misread_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GREY, GREY]))
    tifffile.imwrite(tmp_path / "float.tif", GREY.astype(np.float32))
    with pytest.raises(AcquisitionError, match="several pictures"):
        read_image(tmp_path / "stack.tif")
    with pytest.raises(AcquisitionError, match="floating point"):
        read_image(tmp_path / "float.tif")


def test_limits_are_held_before_decoding(tmp_path, monkeypatch):
    path = saved_by_opencv(tmp_path / "a.png", GREY)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 20000, 20000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(AcquisitionError, match="20000 x 20000 px is over the limit of 160 megapixels"):
        read_image(path)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    with pytest.raises(AcquisitionError, match="MB, over the limit"):
        read_image(path)


def test_strays_are_passed_over(tmp_path):
    wanted = ["a/deep/x.JPG", "b 1.png", "石.Tiff"]
    for name in [*wanted, "Thumbs.db", "._b 1.png", ".cache/c.png", "__MACOSX/d.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_images([tmp_path, tmp_path / "b 1.png"]) == [tmp_path / name for name in wanted]


def test_wrong_paths_are_named(tmp_path):
    with pytest.raises(AcquisitionError, match="gone: no such file"):
        find_images([tmp_path / "gone"])
    with pytest.raises(AcquisitionError, match="gone: cannot be read"):
        read_image(tmp_path / "gone")
    with pytest.raises(AcquisitionError, match="cannot be written"):
        write_image(tmp_path / "gone" / "a.png", Image(GREY))
    with pytest.raises(AcquisitionError, match="written as"):
        write_image(tmp_path / "a.jpg", Image(GREY))
