"""Tables as CSV that is safe to open in a spreadsheet."""

from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    return str(disarmed(table).to_csv(index=False, lineterminator="\n")).encode()


def disarmed(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=_as_text)
    for name, kind in safe.dtypes.items():
        if not is_numeric_dtype(kind) and any(map(_is_formula, safe[name].astype(str).unique())):
            safe[name] = safe[name].map(_as_text)
    return safe


def _as_text(value: Any) -> Any:
    return f"'{value}" if _is_formula(value) else value


def _is_formula(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
