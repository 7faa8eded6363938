"""The `[plc]` table of a line's configuration."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class PlcSettings(BaseModel):
    """Where the Modbus server listens, and the times of the handshake."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    """The address to listen on. Modbus has no passwords, so name only the machine network's."""
    port: Annotated[int, Field(ge=0, le=65535)] = 5020
    """0 takes any free port."""
    token_window_ms: tuple[float, float] | None = None
    """The earliest and latest that a slate's leading edge reaches the camera after its token. Unset: no tokens."""
    hold_s: Annotated[float, Field(ge=1, le=60)] = 30.0
    """How long a result can be read. The limit keeps its age in milliseconds within one register."""
    stall_s: Annotated[float, Field(gt=0, le=60)] = 2.0
    """With no heartbeat for this long, the PLC reads "not ready"."""

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if self.token_window_ms is not None:
            earliest_ms, latest_ms = self.token_window_ms
            if earliest_ms >= latest_ms:
                raise ValueError("token_window_ms must be [earliest, latest], with the smaller number first")
            if max(-earliest_ms, latest_ms) >= self.hold_s * 1000:
                raise ValueError("token_window_ms must end before hold_s does, or no verdict could be read")
        return self
