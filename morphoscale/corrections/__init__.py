"""What a user changes by hand: masks, links, deaths, exclusions and the names of states."""

from morphoscale.corrections.correction import Correction
from morphoscale.corrections.edits import (
    Add,
    Approve,
    Cell,
    Death,
    Delete,
    Divide,
    Edit,
    Exclude,
    Link,
    Merge,
    NameState,
    Split,
    Unlink,
)
from morphoscale.corrections.region import Region

__all__ = [
    "Add",
    "Approve",
    "Cell",
    "Correction",
    "Death",
    "Delete",
    "Divide",
    "Edit",
    "Exclude",
    "Link",
    "Merge",
    "NameState",
    "Region",
    "Split",
    "Unlink",
]
