"""The feature columns, in order, and what each means to a biologist."""

ZERNIKE_DEGREE = 12
ZERNIKE_ORDERS = tuple((n, m) for n in range(ZERNIKE_DEGREE + 1) for m in range(n % 2, n + 1, 2))
HARMONICS = 15

_SIZE = {
    "diameter_px": "cell size",
    "length_px": "cell length",
    "width_px": "cell width",
    "elongation": "elongation",
}
_SHAPE = {
    "perimeter_px": "length of the outline",
    "circularity": "roundness",
    "solidity": "fullness of shape (few bays or protrusions)",
}
_INTENSITY = {
    "intensity_mean": "brightness against the background",
    "intensity_sd": "contrast within the cell",
    "intensity_skew": "bright spots rather than dark ones",
}
_HARALICK = {
    "haralick_angular_second_moment": "uniformity of texture",
    "haralick_contrast": "graininess",
    "haralick_correlation": "coarseness of texture",
    "haralick_variance": "spread of grey levels",
    "haralick_inverse_difference_moment": "smoothness of texture",
    "haralick_sum_variance": "contrast between light and dark patches",
    "haralick_sum_entropy": "variety of light and dark patches",
    "haralick_entropy": "complexity of texture",
    "haralick_difference_variance": "mix of smooth areas and sharp edges",
    "haralick_difference_entropy": "variety of fine detail",
    "haralick_information_correlation_1": "randomness of fine texture",
    "haralick_information_correlation_2": "orderliness of fine texture",
}


def _zernike_words(n: int, m: int) -> str:
    pattern = {0: "concentric", 1: "one-sided", 2: "two-ended"}.get(m, f"{m}-fold")
    detail = "broad" if n <= 4 else "medium" if n <= 8 else "fine"
    return f"{detail} {pattern} pattern in the cell body"


def _boundary_words(k: int) -> str:
    if k > 6:
        return f"ruffled outline ({k} bumps)"
    first = {0: "even, circular outline", 1: "lopsided outline", 2: "two-ended outline"}
    return first.get(k, f"outline with {k} lobes")


def _contact_words(k: int) -> str:
    first = {
        0: "share of the outline that touches other cells",
        1: "neighbours on one side",
        2: "neighbours on opposite sides",
    }
    return first.get(k, f"contact broken into about {k} patches")


_ZERNIKE = {f"zernike_{n}_{m}": _zernike_words(n, m) for n, m in ZERNIKE_ORDERS}
_BOUNDARY = {f"boundary_{k}": _boundary_words(k) for k in range(HARMONICS)}
_CONTACT = {f"contact_{k}": _contact_words(k) for k in range(HARMONICS)}
_WORDS = _SIZE | _SHAPE | _INTENSITY | _ZERNIKE | _HARALICK | _BOUNDARY | _CONTACT

FEATURES = tuple(_WORDS)
"""Every column that an embedding may use."""

PAPER_FEATURES = (*_ZERNIKE, *_HARALICK, *_BOUNDARY, *_CONTACT)
"""The 91 features of Copperman et al. 2023, in their order."""


def describe(name: str) -> str:
    """What there is more of when a feature is high. Any other column is described by its name."""
    return _WORDS.get(name, name)
