"""The TABUNITE_* variables of the pipeline and the data sets.

`training.hardware` reads its own two, because fitting and sampling must run without pydantic-settings.
"""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, Json, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from tabunite.errors import TabUniteError

Folder = Annotated[Path, AfterValidator(Path.expanduser)]


class Variables(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TABUNITE_", env_ignore_empty=True, allow_inf_nan=False)

    home: Annotated[Folder, AfterValidator(Path.resolve)] = Path("~/.tabunite")
    mirror: Folder | None = None
    peers: Folder | None = None
    suite: str | None = None
    suite_flags: Json[Any] = Field(default="{}", description="JSON")
    jobs: int = Field(default=1, gt=0, description="a whole number above zero")
    save_seconds: float = Field(default=30, ge=0, description="a number, zero or above")
    lease_seconds: float = Field(default=60, gt=0, description="a number above zero")
    broker: str | None = Field(
        default=None, pattern="^rediss?://", description="a Redis address, like redis://host:6379/0"
    )


def variables() -> Variables:
    """As they are now. The error leaves the value out, since an address may hold a password."""
    try:
        return Variables()
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        wanted = Variables.model_fields[name].description
        raise TabUniteError(f"TABUNITE_{name.upper()} must be {wanted}") from None
