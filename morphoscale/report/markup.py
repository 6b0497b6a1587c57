"""The templates. Everything put into one is escaped, so users' names stay text."""

import base64
import gzip
import re
from functools import cache

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from morphoscale.report.style import ink_on
from morphoscale.spreadsheet import spreadsheet_csv

_CODE = re.compile(r"`(morphoscale [a-z]+)`|(?<= )(--[a-z-]{1,20})")


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("morphoscale.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "packed_csv": _packed_csv, "ink_on": ink_on}
    environment.filters["code"] = _with_code
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def _with_code(text: str) -> Markup:
    """Commands, which stand between backticks as they do in the terminal, and their options."""
    return Markup(_CODE.sub(r"<code>\1\2</code>", str(escape(text))))


def _base64(content: bytes | str) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def _packed_csv(table: pd.DataFrame) -> str:
    """Without the charts' own `label` column. The page unpacks it on download."""
    numbers = table.drop(columns="label", errors="ignore")
    return _base64(gzip.compress(spreadsheet_csv(numbers), compresslevel=6, mtime=0))
