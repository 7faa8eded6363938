"""Stored arrays hold a number for each channel of evidence, by its place in the list."""

import zlib

from inspection.learnt import METHOD
from inspection.vision.searches import SEARCHES


def test_the_method_is_raised_when_the_searches_change():
    searches = [(one.plane, one.level, one.transposed, one.bank.weights.shape) for one in SEARCHES[True]]
    assert (METHOD, zlib.crc32(repr(searches).encode())) == (1, 3978183936)
