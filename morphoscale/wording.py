"""Lists in messages, kept short however large the input is."""

from collections.abc import Iterable


def some(items: Iterable[object], limit: int = 6) -> str:
    """`a, b, c and 40 more`."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def counted(count: int, noun: str) -> str:
    """`1 well`, `1,536 wells`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(names: Iterable[str]) -> str:
    """The first few of a list of names."""
    return some((f'"{name}"' for name in names), 5)
