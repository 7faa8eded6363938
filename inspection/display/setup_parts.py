"""The live parts of the set-up page."""

import math
import weakref
from collections import deque

from acquisition.image import Image
from inspection.display import optics, pictures
from inspection.display.charts import Chart, line_path
from inspection.display.templating import Templates
from inspection.line.station import Station
from inspection.records.columns import now
from inspection.reports.pictures import jpeg

PEAK_OF_IMAGES = 60


class SetupParts:
    """For one thread."""

    def __init__(self, station: Station, templates: Templates) -> None:
        self._station, self._render = station, templates.render
        self._measured: weakref.ref[Image] | None = None
        self._optics = self._render("parts/optics")
        self._sharpness: deque[float] = deque(maxlen=PEAK_OF_IMAGES)

    def parts(self) -> dict[str, str]:
        """The newest image with its figures, and the state of the tests."""
        image = self._station.latest_image()
        if image is not None and (self._measured is None or self._measured() is not image):
            self._optics, self._measured = self._measure(image), weakref.ref(image)
        return {"optics": self._optics, "modes": self._render("parts/modes", status=self._station.status())}

    def _measure(self, image: Image) -> str:
        recipe = self._station.recipe
        found = optics.measure(image, recipe.bits, recipe.setup.whole_frame) if recipe else optics.measure(image)
        self._sharpness.append(found.sharpness)
        belt = optics.thinned(found.belt)
        taught = optics.thinned(recipe.belt_profile) if recipe and recipe.belt_profile is not None else []
        top = min(max(math.ceil(11 * max(belt + taught)), 1), 10) / 10
        up, along = (f"{100 * top:.0f} %", f"{50 * top:.0f} %", "0 %"), ("column 0", str(len(found.belt) - 1))
        return self._render(
            "parts/optics",
            optics=found,
            picture=jpeg(pictures.lengthwise(found.picture, image)),
            patch=jpeg(pictures.lengthwise(found.patch, image), 92),
            sharpest=max(self._sharpness),
            profile=Chart(line_path(belt, 0, top), up, along, line_path(taught, 0, top)),
            recipe=recipe,
            now=now(),
        )
