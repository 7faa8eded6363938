"""The `[camera]` table of a line's configuration."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from acquisition.errors import AcquisitionError
from acquisition.genicam.formats import PixelFormat


def _pairs(features: Any) -> Any:
    if not isinstance(features, list | tuple):
        raise ValueError('must be a list of pairs, since order matters: [["ExposureTime", 80.0], ["Gain", 2.0]]')
    for pair in features:
        match pair:
            case [str(), str() | int()]:
                pass
            case [str(), float(value)] if math.isfinite(value):
                pass
            case _:
                raise ValueError(f'{pair!r} is not a feature and its value, such as ["ExposureTime", 80.0]')
    return features


FeatureList = Annotated[tuple[tuple[str, bool | int | float | str], ...], BeforeValidator(_pairs)]
"""Features in the order in which to set them. One may come twice, as a selector does."""


class CameraSettings(BaseModel):
    """Which camera to open, and how to set it up."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    cti: Path | None = None
    """The maker's GenTL producer. Unset, those in the folders of GENICAM_GENTL64_PATH are loaded."""
    serial: str | None = None
    """May be left out where there is only one camera."""
    pixel_format: str | None = None
    """Set after the features. Unset, the camera keeps its own."""
    features: FeatureList = ()
    """Each is read back."""
    buffer_mb: Annotated[int, Field(ge=1, le=16384)] = 128
    """The most shared memory that unread frames may take. The driver gets a quarter as much again."""
    hang_s: Annotated[float, Field(ge=0.5, le=600)] = 5.0
    """A camera process that is silent for this long is killed and started again."""

    @field_validator("serial")
    @classmethod
    def _names_a_camera(cls, serial: str | None) -> str | None:
        if serial is not None and not serial.strip():
            raise ValueError("is empty; give the camera's serial number, or leave it out")
        return serial and serial.strip()

    @field_validator("pixel_format")
    @classmethod
    def _supported(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                PixelFormat.named(name)
            except AcquisitionError as error:
                raise ValueError(str(error)) from None
        return name
