"""A line's configuration file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from acquisition.errors import AcquisitionError
from acquisition.genicam.settings import CameraSettings, FeatureList
from acquisition.simulator.scenes import scene_named
from inspection.errors import UserError
from inspection.line.plc.settings import PlcSettings
from inspection.records.archiver import ArchiveSettings
from inspection.records.database import plant_url
from inspection.records.shifts import Shifts
from inspection.toml_files import read_toml

Mode = Literal["continuous", "triggered", "area"]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, lt=1)]

DEFECT_KINDS = (
    *("no paint", "insufficient paint", "droplet", "efflorescence", "debris"),
    *("orange peel", "template mark", "incomplete slate", "lump", "depression"),
)


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Camera(CameraSettings):
    """A GenICam camera, and how it is triggered."""

    mode: Mode = "continuous"
    """Line-scan strips with no break; a line-scan frame for each slate; or an area camera's picture of each."""
    encoder: bool = True
    """Whether the belt's encoder triggers each line. Without one, a stop spoils the slate under the camera."""
    silent_s: Positive = 3.0
    """In continuous mode, this long with a running belt and no frame is a fault."""
    longest_slate_rows: Annotated[int, Field(ge=64, le=65536)] | None = None
    """In continuous mode, where a slate is given up. Unset, half as much again as the recipe's slate."""
    double_trigger_ms: Annotated[float, Field(ge=0)] = 150.0
    """In the other modes, a frame this soon after a slate's shows the same slate."""


def _simulated_product(name: str) -> str:
    try:
        scene_named(name)
    except AcquisitionError as error:
        raise ValueError(str(error)) from None
    return name


class Simulator(_Table):
    """The simulated belt, in place of a camera."""

    product: Annotated[str, AfterValidator(_simulated_product)] = "default"
    slates: Annotated[int, Field(ge=1)] | None = None
    """Stop after this many."""
    slates_per_s: Positive = 1.0
    defect_rate: Annotated[float, Field(ge=0, le=1)] = 0.1
    seed: Annotated[int, Field(ge=0)] = 0
    pool: Annotated[int, Field(ge=0)] = 0
    """Render only this many slates, and repeat them."""


class Folder(_Table):
    """Image files, one a slate, in place of a camera."""

    path: Path
    interval_s: Annotated[float, Field(ge=0)] = 1.0
    repeat: bool = False
    bits: Annotated[int, Field(ge=8, le=16)] | None = None


class RecipeEntry(_Table):
    """A product that the line makes."""

    name: Name
    number: Annotated[int, Field(ge=0, le=65535)] = 0
    """What the PLC asks for it by; 0 if it does not."""
    folder: Path | None = None
    """Unset for a recipe that is taught at the display."""
    features: FeatureList = ()
    """Camera settings of its own."""


class Plc(PlcSettings):
    """The Modbus server, and the time that the gate allows."""

    deadline_ms: Annotated[float, Field(ge=1, le=600_000)] = 500.0
    """From a slate's last line. A later result is told as uninspected."""


class Web(_Table):
    """The port of the display, /healthz and /metrics."""

    host: Name = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    allowed_hosts: tuple[str, ...] = ()
    """The names that browsers may use for this station, besides localhost."""
    tls_certificate: Path | None = None
    tls_key: Path | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("give both tls_certificate and tls_key, or neither")
        return self


class Plant(_Table):
    """The plant's PostgreSQL database."""

    url: str

    @field_validator("url", mode="before")
    @classmethod
    def _without_password(cls, url: Any) -> Any:
        try:
            plant_url(str(url))
        except UserError as error:
            raise ValueError(str(error)) from None
        return url


class Health(_Table):
    """When the station calls itself blind, or raises an alarm. Levels are ratios to what was taught."""

    lamp_fading: Share = 0.94
    lamp_dim: Share = 0.8
    lamp_dead: Share = 0.2
    clipped_share: Share = 0.02
    """Of a slate's image."""
    blur: Share = 0.7
    """The least sharpness."""
    paint_drift: Share = 0.06
    """How far the usual shade may move, once the lamp is allowed for."""
    reject_run: Annotated[int, Field(ge=2)] = 8
    """Rejects in a row."""
    lane_slates: Annotated[int, Field(ge=2, le=10)] = 5
    """Of the last ten slates, how many with a defect in one lane."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.lamp_dead < self.lamp_dim < self.lamp_fading:
            raise ValueError("lamp_dead must be under lamp_dim, and that under lamp_fading")
        return self


class LineConfig(_Table):
    """All that `slatecheck run` needs."""

    station: Name
    """Its name in the records; each station of a plant needs its own."""
    data: Path
    camera: Camera | None = None
    simulator: Simulator | None = None
    folder: Folder | None = None
    recipes: tuple[RecipeEntry, ...] = ()
    plc: Plc = Plc()
    web: Web = Web()
    archive: ArchiveSettings = ArchiveSettings()
    plant: Plant | None = None
    shifts: Shifts = Shifts()
    health: Health = Health()
    defect_kinds: tuple[Name, ...] = DEFECT_KINDS
    """The names that operators choose from."""

    @field_validator("recipes")
    @classmethod
    def _distinct(cls, recipes: tuple[RecipeEntry, ...]) -> tuple[RecipeEntry, ...]:
        for key in ("name", "number"):
            values = [getattr(recipe, key) for recipe in recipes if getattr(recipe, key)]
            if twice := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"two have the {key} {twice[0]!r}; give each its own")
        return recipes

    @field_validator("plant", mode="before")
    @classmethod
    def _table(cls, plant: Any) -> Any:
        if not isinstance(plant, dict | Plant | None):  # The usual message would repeat it, password and all.
            raise ValueError("must be a table: [plant], with a key url")
        return plant

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.camera, self.simulator, self.folder].count(None) != 2:
            raise ValueError("needs exactly one of the tables [camera], [simulator] and [folder]")
        return self

    @model_validator(mode="after")
    def _token_comes_in_time(self) -> Self:
        if self.mode != "continuous" and self.plc.token_window_ms:  # Here a slate's leading edge is its last line too.
            earliest_ms, latest_ms = self.plc.token_window_ms
            if (wait_ms := max(latest_ms, 0) - earliest_ms) >= self.plc.deadline_ms:
                advice = "narrow it, or raise plc.deadline_ms"
                raise ValueError(f"plc.token_window_ms can hold a verdict back for {wait_ms:g} ms; {advice}")
        return self

    @model_validator(mode="after")
    def _no_feature_lingers(self) -> Self:
        usual = {name for name, _ in self.camera.features} if self.camera else set()
        each = [{name for name, _ in entry.features} for entry in self.recipes]
        for name in sorted(set().union(*each) - usual):
            if not name.endswith("Selector") and not all(name in names for names in each):
                raise ValueError(f"only some recipes set {name}; give its usual value in camera.features too")
        return self

    @property
    def mode(self) -> Mode:
        """How the source delivers slates."""
        return self.camera.mode if self.camera else "continuous" if self.simulator else "area"


def load_config(path: Path) -> LineConfig:
    """Read a line's file. Relative paths in it start from its own folder. Raises UserError."""
    config: LineConfig = _anchored(read_toml(path, LineConfig), path.absolute().parent)
    needed = {
        "camera.cti": config.camera and config.camera.cti,
        "folder.path": config.folder and config.folder.path,
        "web.tls_certificate": config.web.tls_certificate,
        "web.tls_key": config.web.tls_key,
    } | {f"recipes[{index}].folder": entry.folder for index, entry in enumerate(config.recipes, 1)}
    for key, target in needed.items():
        if isinstance(target, Path) and not target.exists():
            raise UserError(f"{path}: {key} is {target}, which does not exist; correct the path")
    return config


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, tuple):
        return tuple(_anchored(item, folder) for item in value)
    if isinstance(value, BaseModel):
        return value.model_copy(update={key: _anchored(item, folder) for key, item in value})
    return value
