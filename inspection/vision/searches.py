"""Every kind of evidence that is looked for."""

from dataclasses import dataclass

from inspection.vision import filters
from inspection.vision.planes import CHROMA


@dataclass(frozen=True, eq=False)
class Search:
    """One bank of filters on one plane. Each filter gives two channels of evidence: negative, then positive."""

    group: str
    plane: str
    level: int
    bank: filters.Bank
    transposed: bool = False

    least: float = 0.0
    """A response under this is never a defect, however even the references: nobody could see it."""

    two_sided: bool = True
    """False for a distance, whose negative channel is left at 0."""

    @property
    def is_wide_texture(self) -> bool:
        """Whether it sees a patch of other texture as a whole."""
        return self.group == "texture" and self.level >= 4 and len(self.bank.weights) == 1


@dataclass(frozen=True, eq=False)
class Channel:
    """One sign of the response of one filter."""

    search: Search
    filter: int
    sign: int


def _searches(colour: bool) -> tuple[Search, ...]:
    point, lines, steep = filters.point(), filters.lines, filters.steep_lines
    ways = ("across", "along")
    grains = ("fine", "coarse", *ways, "coarseness")
    return (
        *(Search("lines", "band", 1, steep(14, 16, 4), turned) for turned in (False, True)),
        *(Search("lines", "band", 2, steep(26, 24, 2), turned) for turned in (False, True)),
        *(Search("lines", "unstreaked", 2, steep(14, 16, 2), turned) for turned in (False, True)),
        *(Search("lines", "band", 3, steep(14, 24, 2), turned) for turned in (False, True)),
        *(Search("pairs", "band", level, filters.pairs(8 if level > 1 else 6)) for level in (1, 2, 3, 4, 5)),
        *(Search("pairs", "band", level, filters.pairs(16)) for level in (1, 2)),
        *(Search("spots", "band", level, point) for level in (1, 2, 3, 4, 5)),
        *(Search("spots", "band", level, filters.square()) for level in (1, 2)),
        Search("spots", "light", 5, point),
        *(Search("texture", name, level, point) for name in grains for level in (3, 4, 5)),
        *(Search("texture", name, 5, filters.square()) for name in ("coarse", "coarseness")),
        *(Search("texture", "roughness", level, point) for level in (4, 5)),
        *(Search("texture", f"{name} band", level, lines(8, 16)) for name in ways for level in (3, 4)),
        *(Search("texture", f"{name} step {way}", 3, point) for name in ("coarse", "direction") for way in ways),
        *(
            Search("colour", name, level, point, least=least)
            for name in CHROMA * colour
            for level, least in ((2, 0.15), (3, 0.06), (4, 0.03), (5, 0.03))  # Dust has some colour.
        ),
        *(Search("CTex", name, 5, point, two_sided=False) for name in ("LBP/C", "LBP/C wide", "labels", "labels wide")),
    )


SEARCHES = {colour: _searches(colour) for colour in (False, True)}
"""For mono and for colour, in the order of their channels."""

CHANNELS = {
    colour: tuple(
        Channel(search, index, sign)
        for search in searches
        for index in range(len(search.bank.weights))
        for sign in (-1, 1)
    )
    for colour, searches in SEARCHES.items()
}
