"""Write docs/settings.md from the settings models: `python docs/settings_page.py`."""

import json
from collections.abc import Iterator
from pathlib import Path

from morphoscale.config import Settings
from morphoscale.section import Section

PAGE = Path(__file__).with_name("settings.md")
_INTRODUCTION = """\
# Settings

Later sources win: the defaults, `--preset`, the `--config` file, `--set`, and named options such as
`--seed`. An unknown key is refused. A `--set` value is TOML, and a bare word is text.

```sh
morphoscale run images/ -o out --config screen.toml --set embed.length=6
```

```toml
# screen.toml
[screen]
control = "DMSO"

[states]
names = { 1 = "round", 2 = "spread" }
```

In Python, pass `config="screen.toml"` or `settings={"embed.length": 6}`. Paths are taken from the
folder that the command runs in. The presets, `copperman2023` and `upside`, are the files in
`morphoscale/presets/`. This page is written from the code by `python docs/settings_page.py`.
"""


def page() -> str:
    return "\n".join([_INTRODUCTION, *_section(Settings(), "")])


def _section(section: Section, prefix: str) -> Iterator[str]:
    fields, defaults = type(section).model_fields, section.model_dump(mode="json")
    inner = {name: value for name, value in section if isinstance(value, Section)}
    yield f"## {prefix.rstrip('.') or 'General'}\n"
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    for name in (name for name in fields if name not in inner):
        default = "" if defaults[name] is None else f"`{json.dumps(defaults[name])}`"
        meaning = " ".join(fields[name].description.split()).replace("|", r"\|")
        yield f"| `{prefix}{name}` | {default} | {meaning} |"
    yield ""
    for name, value in inner.items():
        yield from _section(value, f"{prefix}{name}.")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
