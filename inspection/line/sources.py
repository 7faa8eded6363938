"""From a line's configuration to a source of frames, and from frames to one image a slate."""

import math
import sys
from collections.abc import Generator
from dataclasses import replace

from acquisition.assembler import TOO_LONG, Assembler, Belt, LeadingEdge, Slate, measure_belt
from acquisition.files import find_images
from acquisition.folder import FolderSource
from acquisition.genicam.source import GenicamSource
from acquisition.image import Image
from acquisition.simulator.conveyor import Conveyor
from acquisition.simulator.scenes import scene_named
from acquisition.source import Frame, FrameSource
from inspection.errors import UserError
from inspection.line.config import LineConfig
from inspection.recipe import Recipe, load_recipe

Cut = LeadingEdge | Slate

LOST_FRAME = "its frame was lost"
_UNTAUGHT_ROWS = 8192
_MOST_LOST_SLATES = 100  # A longer jump in the frame ids is a counter that was reset.


def make_source(config: LineConfig) -> FrameSource:
    """The configured source, not yet open. Raises UserError."""
    if config.camera:
        return GenicamSource(config.camera, stale_s=config.plc.deadline_ms / 1000)
    if config.simulator:
        return Conveyor(scene_named(config.simulator.product), **config.simulator.model_dump(exclude={"product"}))
    assert config.folder
    if not (paths := find_images([config.folder.path])):
        raise UserError(f"{config.folder.path}: holds no images")
    return FolderSource(paths, **config.folder.model_dump(exclude={"path"}))


class StripCutter:
    """Cuts the strips of a line-scan camera that never pauses."""

    def __init__(self, config: LineConfig, recipe: Recipe | None) -> None:
        self._config, self._recipe = config, recipe
        self._assembler: Assembler | None = None
        self._columns = 0

    @property
    def overrun(self) -> float:
        """As `Assembler.overrun`."""
        return self._assembler.overrun if self._assembler else 0.0

    def push(self, frame: Frame) -> list[Cut]:
        cuts: list[Cut] = []
        if not frame.image.faults and frame.image.pixels.shape[1] != self._columns:
            cuts = self.flush("the camera's width changed while it passed")
            self._assembler = self._assemble(frame.image)
        cuts += self._assembler.push(frame) if self._assembler else []
        if self._recipe is None and any(isinstance(cut, Slate) and TOO_LONG in cut.image.faults for cut in cuts):
            self._columns = 0  # What was taken for the belt may have been a slate, so the next frame is tried.
        return cuts

    def disturb(self, cause: str) -> None:
        """Put a fault on the slate under the camera."""
        if self._assembler:
            self._assembler.disturb(cause)

    def flush(self, cause: str) -> list[Cut]:
        """Give up the slate in hand."""
        return self._assembler.flush(cause) if self._assembler else []

    def use(self, recipe: Recipe) -> None:
        """Look for another recipe's belt and slates, from the next slate on."""
        self._recipe = recipe
        if self._assembler and (belt := self._taught_belt()):
            self._assembler.set_belt(belt, self._longest_rows())

    def _taught_belt(self) -> Belt | None:
        recipe = self._recipe
        if recipe is None or recipe.belt_profile is None or len(recipe.belt_profile) != self._columns:
            return None
        return Belt(recipe.belt_profile, recipe.slate_level, recipe.slate_px[0])

    def _longest_rows(self) -> int:
        if self._config.camera and self._config.camera.longest_slate_rows:
            return self._config.camera.longest_slate_rows
        return (
            round(1.5 * math.hypot(*self._recipe.slate_px)) if self._recipe and self._taught_belt() else _UNTAUGHT_ROWS
        )

    def _assemble(self, first: Image) -> Assembler:
        self._columns = first.pixels.shape[1]
        taught = self._taught_belt()
        shortest_rows = round(0.8 * min(self._recipe.slate_px)) if self._recipe and taught else _UNTAUGHT_ROWS // 8
        if self._config.plc.token_window_ms:
            shortest_rows = sys.maxsize  # The tokens count the slates that a loss hides, so there is no need to guess.
        return Assembler(taught or measure_belt(first), max_rows=self._longest_rows(), shortest_rows=shortest_rows)


class FrameCutter:
    """Takes each frame of a triggered camera as one slate."""

    overrun = 0.0

    def __init__(self, config: LineConfig) -> None:
        self._double_s = config.camera.double_trigger_ms / 1000 if config.camera else 0.0
        self._counts_losses = config.plc.token_window_ms is None
        self._last: Frame | None = None

    def push(self, frame: Frame) -> list[Cut]:
        if self._is_double(frame):
            return []
        # After a break, the source cannot know how many were lost, and there may have been none.
        lost = frame.lost_before if self._counts_losses and self._last and frame.lost_before <= _MOST_LOST_SLATES else 0
        self._last = frame
        nothing = replace(frame.image, pixels=frame.image.pixels[:0], faults=(LOST_FRAME,))
        at_s = frame.received_s
        return [
            cut for image in [nothing] * lost + [frame.image] for cut in (LeadingEdge(at_s), Slate(image, at_s, at_s))
        ]

    def disturb(self, cause: str) -> None:
        """No slate outlasts its frame."""

    def flush(self, cause: str) -> list[Cut]:
        """Note a break in the frames."""
        self._last = None
        return []

    def use(self, recipe: Recipe) -> None:
        """Setting the camera may have paused it, which is a break."""
        self._last = None

    def _is_double(self, frame: Frame) -> bool:
        if self._last is None or frame.lost_before:
            return False
        if frame.camera_s is not None and self._last.camera_s is not None:  # Frames that queued arrive together.
            return 0 <= frame.camera_s - self._last.camera_s < self._double_s
        return frame.received_s - self._last.received_s < self._double_s


def make_cutter(config: LineConfig, recipe: Recipe | None) -> StripCutter | FrameCutter:
    """What turns the configured source's frames into slates."""
    return StripCutter(config, recipe) if config.mode == "continuous" else FrameCutter(config)


def slate_images(config: LineConfig) -> Generator[Image, None, None]:
    """Yield one image a slate, as the daemon would cut them for the first recipe. Raises AcquisitionError."""
    entry = config.recipes[0] if config.recipes else None
    cutter = make_cutter(config, load_recipe(entry.folder) if entry and entry.folder else None)
    source = make_source(config)
    source.open()
    try:
        if entry and entry.features:
            source.configure(entry.features)
        while True:
            if frame := source.read(0.5):
                yield from (cut.image for cut in cutter.push(frame) if isinstance(cut, Slate))
    except EOFError:
        return
    finally:
        source.close()
