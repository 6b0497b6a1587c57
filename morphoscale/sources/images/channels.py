"""Telling from its name which channel is the label-free one."""

import re
from collections.abc import Sequence

from morphoscale.errors import InputError

UNNAMED = "image"

_LABEL_FREE = re.compile(
    r"p|ph\d?|phc|pc|phase(contrast)?|bf|bright(field)?|dic|dpc|qpi|tl|trans(mitted|mission)?"
)
_STAIN = re.compile(
    r"[rg]|red|green|orange|blue|nir|e?[gryc]fp|mcherry|dapi|hoechst|fitc|tritc|cy\d|(ch|channel)\d+"
)
_MASK = re.compile(
    r"(?<![a-z])(masks?(?![a-z])|(labels?(?![\W_]?free)|seg(mentation)?s?)(?![a-z\d])"
    r"|object (identities|predictions)|roi ?set|rois(?![a-z]))"
)
# Cellpose and ilastik save these beside the images too.
_BY_PRODUCT = re.compile(r"probabilities|_(flows|dp|outlines|cp_output)(\.|$)")


def names_label_free(name: str) -> bool:
    return _has_word(_LABEL_FREE, name)


def names_mask(name: str) -> bool:
    return _MASK.search(name.casefold()) is not None


def names_derived(name: str) -> bool:
    """Whether a name says that its file was made from the images."""
    return names_mask(name) or _BY_PRODUCT.search(name.casefold()) is not None


def names_channel(name: str) -> bool:
    return names_label_free(name) or names_derived(name) or _has_word(_STAIN, name)


def label_free_channel(channels: Sequence[str], asked: str | None, root: str) -> str | None:
    """The channel asked for, or the only one, or the only one with a label-free name."""
    if asked is not None:
        matches = [name for name in channels if name.casefold() == asked.casefold()]
        if not matches and asked.isdecimal():  # 2 for w2, ch2 or C02
            matches = [
                name for name in channels if re.fullmatch(rf"(?i)(w|ch?|channel_?)0*{asked}", name)
            ]
        if not matches:
            raise InputError(
                f'{root} has no channel "{asked}". Give --channel one of: {", ".join(channels)}.'
            )
        return asked if asked in matches else matches[0]
    images = [name for name in channels if not names_derived(name)] or channels
    candidates = images if len(images) == 1 else list(filter(names_label_free, images))
    return candidates[0] if len(candidates) == 1 else None


def _has_word(pattern: re.Pattern[str], name: str) -> bool:
    # "p-ERK" and "pH sensor" are stains: the shortest abbreviations count only on their own.
    words = re.findall(r"[^\W_]+", name.casefold())
    return any(
        pattern.fullmatch(word)
        for word in words
        if len(words) == 1 or word not in {"p", "ph", "pc", "r", "g"}
    )
