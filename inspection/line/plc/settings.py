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
    hold_s: Annotated[float, Field(ge=1, le=3600)] = 30.0
    """How long a result can be read, and its token may not be used again."""
    stall_s: Annotated[float, Field(gt=0, le=60)] = 2.0
    """With no heartbeat for this long, the PLC reads "not ready"."""

    @model_validator(mode="after")
    def _window_fits(self) -> Self:
        if self.token_window_ms is not None:
            earliest_ms, latest_ms = self.token_window_ms
            if earliest_ms >= latest_ms:
                raise ValueError("token_window_ms must be [earliest, latest], with the smaller number first")
            if max(-earliest_ms, latest_ms) > 60_000:
                raise ValueError("token_window_ms must lie within a minute of the token")
        return self
