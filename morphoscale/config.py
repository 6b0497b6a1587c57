"""All settings, and how defaults, a preset, a file and single values combine into them."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from morphoscale.dynamics.settings import StateSettings
from morphoscale.embed.settings import EmbedSettings, SweepSettings
from morphoscale.engine.settings import ClusterSettings
from morphoscale.errors import InputError
from morphoscale.features.settings import FeatureSettings
from morphoscale.latent.cluster_settings import LouvainSettings, MarkerSettings
from morphoscale.latent.settings import LatentSettings
from morphoscale.paths import absolute
from morphoscale.screen.settings import ScreenSettings
from morphoscale.section import Section
from morphoscale.segment.settings import SegmentSettings
from morphoscale.sources.settings import InputSettings
from morphoscale.sources.tracks.settings import TableSettings
from morphoscale.track.settings import TrackSettings

_PRESETS = files("morphoscale") / "presets"
_PATHS = (
    *("segment.model", "segment.cellpose.weights"),
    *("segment.foreground.scribbles", "segment.foreground.probabilities"),
    *("latent.model", "latent.dead_model", "embed.reference"),
    *("cluster.scheduler", "cluster.tls_ca_file", "cluster.tls_cert", "cluster.tls_key"),
)
_NOT_PATHS = ("builtin", "cellpose", "cellpose_if_available")


class Settings(Section):
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds every sample and every fit."""
    preset: str | None = None
    """A published method's settings, used as the starting point."""

    input: InputSettings = InputSettings()
    table: TableSettings = TableSettings()
    segment: SegmentSettings = SegmentSettings()
    features: FeatureSettings = FeatureSettings()
    track: TrackSettings = TrackSettings()
    latent: LatentSettings = LatentSettings()
    louvain: LouvainSettings = LouvainSettings()
    markers: MarkerSettings = MarkerSettings()
    embed: EmbedSettings = EmbedSettings()
    sweep: SweepSettings = SweepSettings()
    states: StateSettings = StateSettings()
    screen: ScreenSettings = ScreenSettings()
    cluster: ClusterSettings = ClusterSettings()


def load_settings(
    file: str | os.PathLike[str] | None = None, values: Mapping[str, Any] | None = None
) -> Settings:
    """Defaults, then the preset, then the file, then `values`, whose keys may be dotted."""
    return choose_settings(file, values or {}, {})[0]


def choose_settings(
    file: str | os.PathLike[str] | None, values: Mapping[str, Any], earlier: Mapping[str, Any]
) -> tuple[Settings, dict[str, Any]]:
    """The same, on top of an `earlier` run's choices. Also gives the choices for the next.

    Those are by dotted name, and their paths mean the same in any folder.
    """
    from_file = _read_file(Path(file)) if file else {}
    now = _merge(from_file, _nest(values))
    given = _merge(_nest({k: v for k, v in earlier.items() if k not in flatten(now)}), now)
    chosen = _merge(_read_preset(given.get("preset")), given)
    try:
        settings = Settings.model_validate(
            _merge(_implied(Settings.model_validate(chosen)), chosen)
        )
    except ValidationError as error:
        raise InputError(_explain(error, from_file, file)) from None
    plain = flatten(settings.model_dump(mode="json"))
    return settings, {name: _anchored(name, plain[name]) for name in flatten(given)}


def flatten(table: Mapping[str, Any], model: type[Section] = Settings) -> dict[str, Any]:
    """Each setting in a table of sections, by its dotted name."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        kind = model.model_fields[name].annotation if name in model.model_fields else None
        if isinstance(kind, type) and issubclass(kind, Section):
            inner = value.model_dump(exclude_unset=True) if isinstance(value, Section) else value
            of_section = flatten(inner, kind) if isinstance(inner, Mapping) else {}
            flat |= {f"{name}.{key}": each for key, each in of_section.items()}
        else:
            flat[name] = value
    return flat


def _anchored(name: str, value: Any) -> Any:
    is_path = name in _PATHS and value and value not in _NOT_PATHS and Path(value).exists()
    return absolute(value) if is_path else value


def _implied(settings: Settings) -> dict[str, Any]:
    """Defaults that follow from other settings. Stills have no history, and get clusters."""
    implied: dict[str, Any] = {}
    if settings.input.stills:
        implied = {"embed.length": 1, "embed.features": "appearance", "louvain.enabled": True}
    given = "enabled" in settings.louvain.model_fields_set
    if settings.louvain.enabled or (settings.input.stills and not given):
        implied["latent.enabled"] = True
    return _nest(implied)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read each "section.key=value". The value is TOML, and a bare word is text."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(
                f'--set "{assignment}": write SECTION.KEY=VALUE, as in embed.length=6.'
            )
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = _bare_words(text)
    return values


def _bare_words(text: str) -> str | list[str]:
    """Text, or a list of it: a shell strips the quotes from ["a","b"]."""
    if text.startswith("[") and text.endswith("]"):
        return [word.strip() for word in text[1:-1].split(",")]
    return text


def _read_file(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from None


def _read_preset(name: object) -> dict[str, Any]:
    if name is None:
        return {}
    presets = {file.name.removesuffix(".toml"): file for file in _PRESETS.iterdir()}
    if str(name) not in presets:
        raise InputError(f'There is no preset "{name}". Choose from {", ".join(sorted(presets))}.')
    return tomllib.loads(presets[str(name)].read_text(encoding="utf-8"))


def _nest(values: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        nested = _merge(nested, value)
    return nested


def _merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        are_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if are_tables else value
    return merged


def _explain(error: ValidationError, from_file: Mapping[str, Any], file: object) -> str:
    lines = []
    for problem in error.errors():
        path = [str(part) for part in problem["loc"]]
        where = f"{file}: " if _holds(from_file, path) else ""
        if problem["type"] == "extra_forbidden":
            name = ".".join(path + _first_key(problem["input"]))
            near = difflib.get_close_matches(name, flatten(Settings().model_dump()), n=1)
            hint = f" Did you mean {near[0]}?" if near else ""
            lines.append(f"{where}{name} is not a setting.{hint}")
        elif problem["type"] == "value_error":
            lines.append(f"{where}{'.'.join(path)}: {problem['ctx']['error']}.")
        else:
            lines.append(f"{where}{'.'.join(path)} = {problem['input']!r}: {problem['msg']}.")
    return "\n".join(lines)


def _holds(table: Any, path: list[str]) -> bool:
    if not path or not isinstance(table, Mapping):
        return True
    return path[0] in table and _holds(table[path[0]], path[1:])


def _first_key(value: object) -> list[str]:
    return [str(key) for key in value][:1] if isinstance(value, Mapping) else []
