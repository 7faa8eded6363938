"""Counting the frames that never came."""

# A step back that would mean more losses than this is a counter that was reset, not one that wrapped.
_LONGEST_GAP_OVER_A_WRAP = 4096


class LossCounter:
    """Follows one acquisition's frame ids, and the driver's own count of overruns for cameras that have no ids."""

    def __init__(self, overruns: int = 0) -> None:
        self._last_id: int | None = None
        self._overruns = overruns
        self._unnumbered = 0
        self._wraps_to = 1  # GigE Vision never uses id 0.

    def skip(self) -> None:
        """Note a frame that came, but whose id cannot be read, so that it is not also counted as lost."""
        self._unnumbered += 1

    def lost_before(self, frame_id: int | None, overruns: int = 0) -> int:
        """Return how many frames are missing before this one."""
        new_overruns, self._overruns = max(overruns - self._overruns, 0), overruns
        unnumbered, self._unnumbered = self._unnumbered, 0
        last_id, self._last_id = self._last_id, frame_id
        if frame_id == 0:
            self._wraps_to = 0
        if frame_id is None or frame_id == last_id == 0:  # Some producers answer 0 for what they do not know.
            return new_overruns
        if last_id is None:
            return 0
        if frame_id > last_id:
            return max(frame_id - last_id - 1 - unnumbered, 0)
        top = next(2**bits - 1 for bits in (16, 32, 64) if last_id < 2**bits)
        gap = top - last_id + frame_id - self._wraps_to
        return max(gap - unnumbered, 0) if gap <= _LONGEST_GAP_OVER_A_WRAP else 1
