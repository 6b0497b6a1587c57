"""The base of every group of settings, and the kinds of value that several have."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
)

from morphoscale.errors import InputError


class Section(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring is its entry in the docs."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the keywords of a function that takes these settings by their names."""
        try:
            return cls.model_validate(keywords)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields)
                raise InputError(f"{name} is not a setting here. There are: {known}.") from None
            raise InputError(f"{name}={problem['input']!r}: {problem['msg']}.") from None


OneOrMany = BeforeValidator(lambda value: (value,) if isinstance(value, str | int) else value)
"""Lets a list of one be written without its brackets."""


def _each_once(groups: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
    merged = [number for group in groups for number in group]
    if twice := [number for number in merged if merged.count(number) > 1]:
        raise ValueError(f"{twice[0]} is listed twice: put it in one group")
    return groups


Merges = Annotated[
    tuple[Annotated[tuple[PositiveInt, ...], Field(min_length=2)], ...], AfterValidator(_each_once)
]
"""Groups of numbered states or clusters, each to be treated as one."""
