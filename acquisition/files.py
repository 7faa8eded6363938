"""Image files: finding, reading and writing them.

Pillow reads every header, and decodes what it can, because it raises on a cut-short file where OpenCV pads it or
prints to the terminal. OpenCV decodes 16-bit colour, which Pillow would cut to 8 bits. simplejpeg decodes JPEG,
because both of the others pad one that was cut short and then closed with an end marker.
"""

import io
import os
import re
import struct
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import BmpImagePlugin, ExifTags, ImageFile, ImageSequence, JpegImagePlugin, PngImagePlugin, TiffImagePlugin
from PIL import Image as Pillow

from acquisition.errors import AcquisitionError
from acquisition.image import Image

SUFFIXES = frozenset({".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm", ".ppm", ".pnm"})
MAX_PIXELS = 160_000_000
MAX_FILE_BYTES = 1_000_000_000

_MOST_THUMBNAILS = 16
_STRAY_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_READERS: dict[tuple[bytes, ...], type[ImageFile.ImageFile]] = {
    (b"\x89PNG",): PngImagePlugin.PngImageFile,
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): TiffImagePlugin.TiffImageFile,
    (b"BM",): BmpImagePlugin.BmpImageFile,
    (b"\xff\xd8",): JpegImagePlugin.JpegImageFile,
}
_NETPBM_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" * 3 + rb"\s")
_DECODER_ERRORS = (OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError, struct.error, cv2.error)
_SEVERAL = "it holds several pictures; save each in a file of its own"
_warnings_lock = threading.Lock()  # The warnings filter belongs to the whole process.

Pillow.MAX_IMAGE_PIXELS = MAX_PIXELS
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def read_image(path: Path | str, bits: int | None = None) -> Image:
    """Read a PNG, TIFF, BMP, JPEG, PGM or PPM file, whatever its name ends in.

    Every lossless form of a picture gives the same array: it is turned as its orientation tag says, alpha is dropped,
    three equal channels are mono, and 8 bits that were stretched to 16 are 8 again. `bits` says how many low bits of a
    16-bit file are used; an 8-bit file always has 8. Raises AcquisitionError if the whole picture cannot be read.
    """
    try:
        pixels, file_bits = _decode(_contents(Path(path)))
        return _with_depth(_without_copies(pixels), bits or file_bits)
    except AcquisitionError as error:
        raise AcquisitionError(f"{path}: {error}") from None
    except _DECODER_ERRORS as error:
        raise AcquisitionError(f"{path}: the file is cut short or damaged; copy or save it again") from error


def write_image(path: Path | str, image: Image) -> None:
    """Write a lossless PNG or TIFF, by the name's ending. Samples keep their values. No half-written file is left."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".png":
        # Grain and noise do not repeat, so searching for repeats would take most of the time and gain nothing.
        options = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY]
        options += [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB]
    elif suffix in (".tif", ".tiff"):
        options = [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE]
    else:
        raise AcquisitionError(f"{path}: images are written as .png or .tiff")
    pixels = image.pixels if image.pixels.ndim == 2 else cv2.cvtColor(image.pixels, cv2.COLOR_RGB2BGR)
    encoded, data = cv2.imencode(suffix, pixels, options)
    if not encoded:
        raise AcquisitionError(f"{path}: a picture of shape {pixels.shape} cannot be saved as {suffix}")
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    try:
        partial.write_bytes(data.data)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise AcquisitionError(f"{path}: cannot be written: {error.strerror}") from error


def find_images(paths: Iterable[Path | str]) -> list[Path]:
    """List the files named, and the images at any depth in the folders named, each once and in order of name.

    Within folders, hidden entries and files of other kinds are passed over. A missing path raises AcquisitionError.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise AcquisitionError(f"{path}: no such file or folder")
        found.extend(_images_under(path, set()) if path.is_dir() else [path])
    return list(dict.fromkeys(found))


def _images_under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # Links can form a loop.
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise AcquisitionError(f"{folder}: cannot be listed: {error.strerror}") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _STRAY_FOLDERS:
            continue
        if entry.is_dir():
            yield from _images_under(entry, visited)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def _contents(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise AcquisitionError(f"the file has {size / 1e6:,.0f} MB, over the limit of {MAX_FILE_BYTES / 1e6:,.0f}")
        if size == 0:
            raise AcquisitionError("the file is empty")
        return path.read_bytes()
    except OSError as error:
        raise AcquisitionError(f"cannot be read: {error.strerror}") from error


def _decode(data: bytes) -> tuple[np.ndarray, int | None]:
    """Return mono or RGB samples, and their depth where the file states it."""
    if header := _NETPBM_HEADER.match(data):
        return _decode_netpbm(data, header)
    picture = _open(data)
    if isinstance(picture, TiffImagePlugin.TiffImageFile):
        return _decode_tiff(data, picture)
    if isinstance(picture, PngImagePlugin.PngImageFile):
        return _upright(_decode_png(data, picture), picture), None
    if isinstance(picture, JpegImagePlugin.JpegImageFile):
        return _upright(_decode_jpeg(data, picture), picture), None
    return _samples(picture), None


@contextmanager
def _quietly() -> Iterator[None]:
    """Pillow warns about odd metadata, which does the pixels no harm."""
    with _warnings_lock, warnings.catch_warnings(action="ignore"):
        yield


def _open(data: bytes) -> ImageFile.ImageFile:
    """Read the header alone."""
    for signatures, reader in _READERS.items():
        if data.startswith(signatures):
            try:
                with _quietly():
                    picture = reader(io.BytesIO(data))
            except SyntaxError as error:
                if str(error) != "unknown pixel mode":
                    raise
                raise AcquisitionError("this layout of samples is not read; save it with no alpha, or as PNG") from None
            _check_size(*picture.size)
            return picture
    raise AcquisitionError("not a PNG, TIFF, BMP, JPEG, PGM or PPM image")


def _check_size(columns: int, rows: int) -> None:
    if columns * rows > MAX_PIXELS:
        raise AcquisitionError(f"{columns} x {rows} px is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if columns * rows == 0:
        raise AcquisitionError("the picture has no pixels")


def _samples(picture: Pillow.Image) -> np.ndarray:
    if picture.mode.startswith("I;16"):
        return np.array(picture).astype(np.uint16, copy=False)
    picture.info.pop("transparency", None)
    if picture.mode == "La":  # Premultiplied, which converts to nothing else.
        picture = picture.convert("LA")
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    return np.array(picture if picture.mode == mode else picture.convert(mode))


def _upright(pixels: np.ndarray, picture: Pillow.Image) -> np.ndarray:
    """Turn a picture as a viewer would. The TIFF decoders do this themselves."""
    orientation = 1
    with _quietly(), suppress(*_DECODER_ERRORS):  # PNG's own getexif would decode 16-bit colour a second time.
        orientation = Pillow.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = (-1 if orientation in mirrored else 1 for mirrored in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::down, ::across])


def _decode_png(data: bytes, picture: PngImagePlugin.PngImageFile) -> np.ndarray:
    _open(data).verify()  # Checks every chunk's checksum, to the end of the file.
    if picture.is_animated:
        raise AcquisitionError(_SEVERAL)
    is_deep_colour = data[24] == 16 and not picture.mode.startswith("I")  # The header's depth byte.
    return _decode_deep_colour(data) if is_deep_colour else _samples(picture)


def _decode_jpeg(data: bytes, picture: Pillow.Image) -> np.ndarray:
    try:
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if picture.mode == "L" else "RGB", strict=True)
    except ValueError as error:
        raise AcquisitionError(f"the file is cut short or damaged ({error}); copy or save it again") from None
    return pixels[..., 0] if picture.mode == "L" else pixels


def _decode_deep_colour(data: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)  # Drops alpha too, and raises if nothing was decoded.


def _decode_tiff(data: bytes, picture: TiffImagePlugin.TiffImageFile) -> tuple[np.ndarray, int | None]:
    tiff, tags = TiffImagePlugin, picture.tag_v2
    starts = tags.get(tiff.STRIPOFFSETS) or tags[tiff.TILEOFFSETS]
    lengths = tags.get(tiff.STRIPBYTECOUNTS) or tags[tiff.TILEBYTECOUNTS]
    if max(map(sum, zip(starts, lengths, strict=True))) > len(data):
        raise EOFError  # Found here, since libtiff would print about it.
    depth = max(tags.get(tiff.BITSPERSAMPLE, (1,)))
    if depth > 16 or picture.mode in ("I", "F"):
        raise AcquisitionError("its samples are signed, 32-bit or floating point; save it with 8 or 16 bits, unsigned")
    if picture.is_animated and _has_second_picture(data):
        raise AcquisitionError(_SEVERAL)
    if depth == 16 and not picture.mode.startswith("I"):
        if tags.get(tiff.PLANAR_CONFIGURATION) == 2:
            raise AcquisitionError("its 16-bit colours are in separate planes; save it interleaved, or as PNG")
        return _decode_deep_colour(data), None
    pixels = _samples(picture)
    if depth == 16 and tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == 0:  # Zero is white; Pillow turns only 8 bits round.
        pixels = ~pixels
    return pixels, 12 if depth == 12 else None


def _has_second_picture(data: bytes) -> bool:
    """Tell a stack of frames from a picture with its thumbnails."""
    picture = _open(data)
    first_pixels = picture.width * picture.height
    with _quietly():
        later = islice(ImageSequence.Iterator(picture), 1, _MOST_THUMBNAILS + 2)
        sizes = [page.width * page.height for page in later]
    return len(sizes) > _MOST_THUMBNAILS or 2 * max(sizes) > first_pixels


def _decode_netpbm(data: bytes, header: re.Match[bytes]) -> tuple[np.ndarray, int | None]:
    """Read PGM or PPM. Libraries stretch these to full scale and drop `maxval`, which is the camera's depth."""
    kind, columns, rows, maxval = map(int, header.groups())
    _check_size(columns, rows)
    if not 0 < maxval < 65536:
        raise ValueError(maxval)
    shape = (rows, columns) if kind in (2, 5) else (rows, columns, 3)
    count = int(np.prod(shape))
    if kind in (5, 6):
        samples = np.frombuffer(data, ">u2" if maxval > 255 else np.uint8, count, header.end())
    else:
        samples = np.fromstring(data[header.end() :], np.uint16, sep=" ")
    samples = samples.reshape(shape)
    if maxval < 255:
        samples = np.rint(np.minimum(samples, maxval) * (255 / maxval))
    # Programs write 65535 for any 16-bit array, so it says no more than a PNG does.
    return samples.astype(np.uint16 if maxval > 255 else np.uint8), None if maxval == 65535 else maxval.bit_length()


def _without_copies(pixels: np.ndarray) -> np.ndarray:
    """Return one channel of a grey picture that was saved as RGB."""
    if pixels.ndim == 2:
        return pixels
    for part in (pixels[::64], pixels):  # A few rows settle it for a real colour picture.
        if not (np.array_equal(part[..., 0], part[..., 1]) and np.array_equal(part[..., 0], part[..., 2])):
            return pixels
    return np.ascontiguousarray(pixels[..., 0])


def _with_depth(pixels: np.ndarray, bits: int | None) -> Image:
    if pixels.dtype == np.uint8:
        return Image(pixels, 8)
    if bits is not None and not 8 <= bits <= 16:
        raise AcquisitionError(f"a depth of {bits} bits was asked for; it must be 8 to 16")
    if bits is not None and bits < 16 and not int(pixels.max()) >> bits:
        return Image(pixels.astype(np.uint8) if bits == 8 else pixels, bits)
    if _is_stretched(pixels):
        return Image((pixels >> 8).astype(np.uint8), 8)
    if bits is not None and bits < 16:
        raise AcquisitionError(f"it has values up to {pixels.max()}, too high for {bits} bits; check the bit depth")
    return Image(pixels, bits)


def _is_stretched(pixels: np.ndarray) -> bool:
    """Whether these are 8-bit values times 256 or 257. The share of full scale is kept, so no dim lamp is hidden."""
    parts = (pixels[::64], pixels)  # A few rows settle it for a picture that is really deeper.
    is_multiple = any(all(not (part % factor).any() for part in parts) for factor in (257, 256))
    return is_multiple and bool(pixels.min() < pixels.max())
