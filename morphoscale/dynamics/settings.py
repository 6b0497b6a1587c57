"""Settings of the states, and of what is reported about them."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from morphoscale.section import Merges, Section

MAX_STATES = 20

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class StateSettings(Section):
    """States are numbered from 1, commonest first. Changing these redoes only the analysis."""

    method: Literal["hmm", "peaks"] = "hmm"
    """`hmm`: a hidden Markov model gives a state to every cell. `peaks`: as in Copperman et al.,
    density peaks of the map are grouped by their kinetics, and only snippets get a state."""
    count: int | None = Field(default=None, ge=1, le=MAX_STATES)
    """How many states to find, before any merging. By default the data decide."""
    merge: Merges = ()
    """Groups of states to treat as one, such as [[2, 4]]. A group keeps its lowest number."""
    names: dict[PositiveInt, Name] = Field(default_factory=dict)
    """Names by state number, such as {1 = "round", 2 = "spread"}."""

    @model_validator(mode="after")
    def _check_numbers_and_names(self) -> Self:
        if len(set(self.names.values())) < len(self.names):
            raise ValueError("states.names gives two states one name: use states.merge for that")
        named = {*self.names, *(state for group in self.merge for state in group)}
        if max(named, default=1) > (most := self.count or MAX_STATES + 1):
            raise ValueError(f"there is no state {max(named)}, as there are {most} at most")
        return self
