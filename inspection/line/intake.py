"""The first of the line's three threads: frames in, slates out."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, replace

from acquisition.assembler import LeadingEdge
from acquisition.errors import AcquisitionError
from acquisition.image import Image
from acquisition.source import Feature, Frame, FrameSource
from inspection.line.conditions import Conditions
from inspection.line.config import LineConfig
from inspection.line.light import BLIND_S
from inspection.line.plc.registers import Fault
from inspection.line.sources import Cut, make_cutter
from inspection.line.tickets import Arrival, Edge, Ended, Message, Product, Progress, spoilt

log = logging.getLogger(__name__)

SWITCHED = "it was exposed while the recipe was being changed"
PASSING_FAULT_S = 2.0
"""How long a fault that concerns one slate stands, unless a sound slate ends it sooner."""

_READ_S = 0.05
_REOPEN_S = 1.0
_OPEN_S = 90.0
_LOOK_S = 0.1
_GAP_WAIT_S = 2.0
_FINISH_S = 5.0
_EXPOSURE_S = 1.0  # An area camera's frame that comes later than this after a switch was exposed after it.


@dataclass(frozen=True)
class _Switch:
    product: Product
    on_done: Callable[[], None]
    done: Future[None]
    asked_s: float


class Intake:
    """Reads the source, cuts its frames into slates, and tells the verdict loop."""

    def __init__(
        self, config: LineConfig, source: FrameSource, conditions: Conditions, product: Product | None
    ) -> None:
        self.messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.product = product
        self.belt_running: bool | None = None
        self.has_room: Callable[[], bool] = lambda: True
        """Asked before each read. A camera cannot wait, but the simulator and a folder can."""
        self.turned_s = self.heard_s = time.monotonic()
        self.frame: Frame | None = None
        self.slates = self.frames = self.lost_frames = 0
        self._config, self._source, self._conditions = config, source, conditions
        self._cutter = make_cutter(config, product.recipe if product else None)
        self._switches: list[_Switch] = []
        self._open = self.in_hand = False
        self._looked_s = self._loss_s = self._switched_s = self._suspect_s = -math.inf
        self._stop_by_s = math.inf
        self._known_overrun = 0.0
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)

    @property
    def stuck(self) -> bool:
        """Whether a call to the source has taken longer than any should."""
        camera = self._config.camera
        return time.monotonic() - self.turned_s > (camera.hang_s + _FINISH_S if camera and self._open else _OPEN_S)

    @property
    def overdue(self) -> bool:
        """Whether it should have ended long ago."""
        return time.monotonic() > self._stop_by_s + _FINISH_S

    def may_have_missed(self, moment_s: float) -> bool:
        """Whether a slate could have gone by unseen since a moment."""
        return self.frame is None or self.frame.received_s < moment_s or self._loss_s >= moment_s

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Finish the slate in hand, then end."""
        self._stop_by_s = min(self._stop_by_s, time.monotonic() + _FINISH_S)

    def join(self) -> None:
        self.stop()
        self._thread.join(self._stop_by_s + _FINISH_S - time.monotonic())

    def switch(self, product: Product, on_done: Callable[[], None]) -> None:
        """Use another product from the next slate on, calling `on_done` before that slate. Raises AcquisitionError."""
        self._switches.append(switch := _Switch(product, on_done, Future(), time.monotonic()))
        while self._thread.is_alive() or switch.done.done():
            try:
                return switch.done.result(0.1)
            except TimeoutError:
                continue
        raise AcquisitionError("the station is stopping")

    def _run(self) -> None:
        try:
            while time.monotonic() < self._stop_by_s and (self.in_hand or self._stop_by_s == math.inf):
                self.turned_s = time.monotonic()
                self._turn()
        except EOFError:
            pass
        finally:
            try:
                self._pass_on(self._cutter.flush("the station stopped before all of it was seen"))
                self._source.close()
            finally:
                self.messages.put(Ended())

    def _turn(self) -> None:
        try:
            self._switch_if_due()
            if not self._open:
                self._open_source()
            if not self.has_room():
                self.messages.put(Progress(time.monotonic()))
                time.sleep(0.005)
                return
            asked_s = time.monotonic()
            frame = self._source.read(_READ_S)
            self._conditions.clear(Fault.CAMERA_LOST)
            if frame is None:
                self._hear_nothing()
            else:
                self._take(frame)
            self.messages.put(Progress(frame.received_s if frame else asked_s))
        except EOFError:
            raise
        except AcquisitionError as error:
            self._lose(str(error), "the camera was lost while it passed")
        except Exception as error:
            log.exception("taking a frame failed")
            self._lose(f"taking a frame failed: {error!r}", "an error in taking its frames")

    def _open_source(self) -> None:
        self._source.open()
        try:
            self._configure(self.product.features if self.product else ())
        except AcquisitionError:
            self._source.close()
            raise
        self._open, self.heard_s = True, time.monotonic()
        self._conditions.clear(Fault.STARTING)

    def _lose(self, fault: str, cause: str) -> None:
        self._conditions.set(Fault.CAMERA_LOST, fault)
        self._conditions.clear(Fault.CAMERA_SILENT)
        self._pass_on(self._cutter.flush(cause))
        self.heard_s = time.monotonic()
        self.messages.put(Progress(self.heard_s))
        time.sleep(_READ_S if self._open else _REOPEN_S)

    def _hear_nothing(self) -> None:
        camera = self._config.camera
        if camera is None or camera.mode != "continuous":
            return
        if camera.encoder and not self.belt_running:
            self.heard_s = time.monotonic()
            self._conditions.clear(Fault.CAMERA_SILENT)
        elif time.monotonic() - self.heard_s > camera.silent_s:
            advice = "check the encoder and its cable" if camera.encoder else "check its trigger settings"
            self._conditions.set(Fault.CAMERA_SILENT, f"the camera answers but sends no frames; {advice}")
            self._pass_on(self._cutter.flush("the camera fell silent while it passed"))

    def _take(self, frame: Frame) -> None:
        self.frame, self.heard_s = frame, time.monotonic()
        self.frames, self.lost_frames = self.frames + 1, self.lost_frames + frame.lost_before
        self._conditions.clear(Fault.CAMERA_SILENT)
        if frame.lost_before or frame.image.faults:
            self._loss_s = frame.received_s
            what = frame.image.faults[0] if frame.image.faults else "frames went missing"
            self._conditions.set(Fault.LOST_LINES, f"lines were lost: {what}", PASSING_FAULT_S)
        first_since_switch = self._suspect_s <= self._switched_s < frame.received_s
        if first_since_switch:
            fresh = self._config.mode == "area" and frame.received_s > self._switched_s + _EXPOSURE_S
            self._suspect_s = math.nextafter(self._switched_s, math.inf) if fresh else frame.received_s
        if self.product and (self._config.mode != "continuous" or frame.received_s >= self._looked_s + _LOOK_S):
            self._looked_s = frame.received_s
            self.product.watch.light.look(frame.image)
        cuts = self._cutter.push(frame)
        if first_since_switch:  # A slate may begin in its last rows, and be told only with the next frame.
            self._cutter.disturb(SWITCHED)
        self._look_for_gap()
        self._pass_on(cuts)

    def _look_for_gap(self) -> None:
        """With no gap nothing is cut, so nothing else would show that slates go by uncounted."""
        overrun = self._cutter.overrun
        if overrun < self._known_overrun or not overrun:
            self._conditions.clear(Fault.NO_GAP)
        elif self.belt_running is not False:
            if overrun < self._known_overrun + 1:
                return
            # Raised once a slate's length, so that after it lapses a belt that was stopped for it can move on.
            advice = "part the slates, clean the belt, or check that all of the lamp is lit"
            self._conditions.set(Fault.NO_GAP, f"no empty belt is seen; {advice}", BLIND_S)
        self._known_overrun = overrun

    def _pass_on(self, cuts: Iterable[Cut]) -> None:
        for cut in cuts:
            self.in_hand = isinstance(cut, LeadingEdge)
            if isinstance(cut, LeadingEdge):
                self.messages.put(Edge(cut.seen_s, self.product))
            else:
                image: Image = spoilt(cut.image, SWITCHED) if cut.first_s <= self._suspect_s else cut.image
                self.slates += 1
                self.messages.put(Arrival(replace(cut, image=image)))

    def _switch_if_due(self) -> None:
        if not self._switches:
            return
        switch = self._switches[0]
        features = self._features_for(switch.product)
        if features and self.in_hand and time.monotonic() < switch.asked_s + _GAP_WAIT_S:
            return
        del self._switches[0]
        try:
            if self._open:
                self._configure(features)
            self._cutter.use(switch.product.recipe)
            self.product = switch.product
            switch.on_done()
            switch.done.set_result(None)
        except Exception as error:
            switch.done.set_exception(error)

    def _features_for(self, product: Product) -> tuple[Feature, ...]:
        """What to set: the product's features, after the camera's own values for those that the last one changed."""
        before = self.product.features if self.product else ()
        if product.features == before or self._config.camera is None:
            return ()
        changed = {name for name, _ in before}
        usual = [each for each in self._config.camera.features if each[0] in changed or each[0].endswith("Selector")]
        return (*usual, *product.features)

    def _configure(self, features: tuple[Feature, ...]) -> None:
        if features and self._config.camera:
            try:
                self._source.configure(features)
            finally:  # Even a refused change was in force for a moment.
                self._switched_s = self._suspect_s = time.monotonic()
