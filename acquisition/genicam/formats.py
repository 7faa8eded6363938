"""What a GenICam pixel format's name says about its bytes."""

import math
import re
from dataclasses import dataclass

from acquisition.errors import AcquisitionError

_NAME = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGB[aA]?|BGR[aA]?)(8|10|12|14|16)(p|Packed|)")


@dataclass(frozen=True)
class PixelFormat:
    """A format that can be unpacked."""

    name: str
    colours: str
    """Mono, RGB, BGR, RGBa, BGRa, or Bayer and the first two colours of its top row."""
    bits: int
    packing: str
    """"p" for a plain stream of bits, "Packed" for GigE Vision's two samples in three bytes, or empty."""

    @classmethod
    def named(cls, name: str) -> "PixelFormat":
        """Raises AcquisitionError for a format that cannot be unpacked."""
        if match := _NAME.fullmatch(name):
            colours, bits, packing = match[1].replace("A", "a"), int(match[2]), match[3]
            if colours.startswith(("RGB", "BGR")) and packing == "Packed":
                packing = ""  # In GigE Vision's old names for colour, the word means only "not planar".
            if bits in {"": (bits,), "p": (10, 12, 14), "Packed": (10, 12)}[packing]:
                return cls(name, colours, bits, packing)
        raise AcquisitionError(
            f'pixel format "{name}" is not supported; choose a Mono, RGB, BGR, RGBa or Bayer format of 8 to 16 bits, '
            "such as Mono8, Mono12p or BayerRG8"
        )

    @property
    def channels(self) -> int:
        """Samples in a pixel as sent."""
        return len(self.colours) if self.colours.startswith(("RGB", "BGR")) else 1

    @property
    def group(self) -> tuple[int, int]:
        """The fewest samples that fill whole bytes, and how many bytes."""
        taken_bits = {"p": self.bits, "Packed": 12, "": 8 if self.bits == 8 else 16}[self.packing]
        group_bits = math.lcm(taken_bits, 8)
        return group_bits // taken_bits, group_bits // 8

    def row_bytes(self, width: int) -> int:
        """Raises AcquisitionError if a row would end inside a byte, where makers differ on what follows."""
        samples, size = self.group
        groups, spare = divmod(width * self.channels, samples)
        if spare:
            raise AcquisitionError(f"{self.name} needs a Width that is a multiple of {samples}, not {width}")
        return groups * size
