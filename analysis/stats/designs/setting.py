from pydantic import BaseModel, ConfigDict


class Setting(BaseModel):
    """A section of a study file. It is stored with the study, so a later field needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)
