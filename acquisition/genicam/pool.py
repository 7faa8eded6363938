"""Shared memory that the camera process fills with frames and its parent empties, in the same order.

It is a file with no name, so the kernel frees it when both processes have gone, however they end. A frame takes the
lowest free place, so only as much of it is ever resident as the longest backlog needed.
"""

import mmap
import os
from collections import deque

import numpy as np

_ALIGNMENT = 64


class FramePool:
    """One process calls `store`, and the other `view` and `release`."""

    def __init__(self, descriptor: int) -> None:
        self._bytes = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        self._released = self._bytes[:8].view(np.uint64)  # One aligned word, with one writer: it needs no lock.
        self._stored = 0
        self._held: deque[tuple[int, int]] = deque()

    @staticmethod
    def create(size_bytes: int) -> int:
        """Return a file descriptor for both processes to map. The caller closes it."""
        descriptor = os.memfd_create("slatecheck-frames")
        os.ftruncate(descriptor, _ALIGNMENT + size_bytes)
        return descriptor

    def store(self, rows: np.ndarray) -> int | None:
        """Copy uint8 (rows, bytes a row) in. Return where, or None if there is no room."""
        while len(self._held) > self._stored - int(self._released[0]):
            self._held.popleft()
        size = -(-rows.size // _ALIGNMENT) * _ALIGNMENT
        offset = _ALIGNMENT
        for start, end in sorted(self._held):
            if offset + size <= start:
                break
            offset = end
        if offset + rows.size > self._bytes.size:
            return None
        self.view(offset, *rows.shape)[:] = rows
        self._held.append((offset, offset + size))
        self._stored += 1
        return offset

    def view(self, offset: int, rows: int, row_bytes: int) -> np.ndarray:
        """Return a stored frame, which is valid until it is released."""
        return self._bytes[offset : offset + rows * row_bytes].reshape(rows, row_bytes)

    def release(self) -> None:
        """Free the oldest frame's place."""
        self._released[0] += 1
