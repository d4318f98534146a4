"""What the memory and the retriever share: whose memories they reach, and what a failure does."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from llama_index.core.bridge.pydantic import BaseModel, ConfigDict, Field, ValidationError

from camer_integrations import Camer, InputError

_log = logging.getLogger(__package__)

OnError = Literal["raise", "ignore"]
Name = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(ge=0)]


class Options(BaseModel):
    """Checked when given, since `on_error="ignore"` would turn a wrong one into a warning on every turn."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", frozen=True, strict=True)

    camer: Camer = Field(exclude=True, repr=False)
    user_id: Name
    on_error: OnError = "raise"

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            faults = (f"{fault['loc'][0]}: {_complaint(fault['type'], fault['msg'])}." for fault in error.errors())
            raise InputError(" ".join(faults)) from None


def _complaint(kind: str, message: str) -> str:
    plainer = {"string_pattern_mismatch": "Input should not be blank", "extra_forbidden": "There is no such option"}
    return plainer.get(kind, message)


@contextmanager
def handling(on_error: OnError, outcome: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if on_error == "raise":
            raise
        _log.warning("Camer failed with %s, so %s.", type(error).__name__, outcome)  # its text may quote a memory
