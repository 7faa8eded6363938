"""Where a station's images are kept, and their file format.

A file is a line of JSON, then one Zstandard frame with a checksum. Each row is stored as its difference from the row
above, and the two bytes of 16-bit samples in separate planes: both compress better, and cost far less than PNG.
"""

import json
import os
from pathlib import Path

import numpy as np
import zstandard

from acquisition.errors import AcquisitionError
from acquisition.image import Image

FORMAT = "slatecheck image"
VERSION = 1
SUFFIX = ".slate"
_LONGEST_HEADER_BYTES = 1 << 16
_LARGEST_IMAGE_BYTES = 1 << 31


def image_path(data: Path, slate_number: int) -> Path:
    """Where a slate's image is, if it was kept. A folder holds up to a thousand."""
    return data / "archive" / f"{slate_number // 1000:06d}" / f"{slate_number:09d}{SUFFIX}"


def images_after(data: Path, slate_number: int) -> list[Path]:
    """The archived images of later slates than this one."""
    last = image_path(data, slate_number)
    folders = [folder for folder in last.parent.parent.glob("[0-9]*") if folder >= last.parent]
    return [path for folder in folders for path in folder.glob(f"*{SUFFIX}") if path > last]


def load_image(data: Path, slate_number: int) -> Image:
    """A slate's archived image, with its bit depth and faults. Raises AcquisitionError if it is gone or damaged."""
    return read_archived(image_path(data, slate_number))


def image_shape(data: Path, slate_number: int) -> tuple[int, int]:
    """An archived image's rows and columns, from its header alone. Raises AcquisitionError."""
    path = image_path(data, slate_number)
    try:
        with path.open("rb") as file:
            rows, columns, *_ = json.loads(file.readline(_LONGEST_HEADER_BYTES))["shape"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise AcquisitionError(f"{path}: is gone or damaged") from error
    return rows, columns


def save_image(data: Path, slate_number: int, image: Image) -> int:
    """Write a slate's image whole or not at all, and return its size in bytes. Raises OSError."""
    path = image_path(data, slate_number)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = data / "archive" / "partial"
    content = encode(image)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return len(content)


def read_archived(path: Path) -> Image:
    """Read one archive file. Raises AcquisitionError."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise AcquisitionError(f"{path}: {error.strerror}") from error
    except AcquisitionError as error:
        raise AcquisitionError(f"{path}: {error}") from error


def encode(image: Image) -> bytes:
    """The content of an archive file."""
    pixels = image.pixels
    steps = np.empty(pixels.shape, pixels.dtype.newbyteorder("<"))
    steps[:1] = pixels[:1]
    np.subtract(pixels[1:], pixels[:-1], out=steps[1:])  # Wraps round, as the sum that undoes it does.
    planes = np.ascontiguousarray(steps.reshape(-1, 1).view(np.uint8).T)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "shape": pixels.shape,
        "sample_bytes": pixels.itemsize,
        "bits": image.bits,
        "faults": image.faults,
    }
    # Sensor noise holds no repeats worth a search, so the search is cut down and entropy coding does the work.
    parameters = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=6, write_checksum=True)
    packed = zstandard.ZstdCompressor(compression_params=parameters).compress(planes.reshape(-1).data)
    return json.dumps(header).encode() + b"\n" + packed


def decode(content: bytes) -> Image:
    """The image in an archive file's content. Raises AcquisitionError."""
    try:
        end = content.index(b"\n", 0, _LONGEST_HEADER_BYTES)
        header, packed = json.loads(content[:end]), memoryview(content)[end + 1 :]
        if header["format"] != FORMAT or zstandard.frame_content_size(packed) > _LARGEST_IMAGE_BYTES:
            raise ValueError("not our format")
        if header["version"] != VERSION:
            raise AcquisitionError(f"is in version {header['version']} of the archive's format; upgrade slatecheck")
        planes = np.frombuffer(zstandard.ZstdDecompressor().decompress(packed), np.uint8)
        return Image(_sum_rows(planes, header["shape"], header["sample_bytes"]), header["bits"], (*header["faults"],))
    except (ValueError, KeyError, TypeError, zstandard.ZstdError) as error:
        raise AcquisitionError("is damaged, or is not an archived image") from error


def _sum_rows(planes: np.ndarray, shape: list[int], sample_bytes: int) -> np.ndarray:
    if sample_bytes == 2:
        low, high = planes.reshape(2, *shape)
        pixels = high.astype(np.uint16) << 8 | low
    else:
        pixels = planes.reshape(shape).copy()
    for row in range(1, len(pixels)):  # Several times faster than cumsum, which walks down each column.
        pixels[row] += pixels[row - 1]
    return pixels
