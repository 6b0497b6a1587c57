"""Tables as CSV that is safe to open in a spreadsheet."""

from typing import Any

import pandas as pd


def spreadsheet_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    return str(safe.to_csv(index=False, header=header, lineterminator="\n")).encode()


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
