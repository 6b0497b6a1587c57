"""The motion features that an embedding may use, and what they mean."""

MOTION = {"sqrt_step": 1, "sqrt_net_step": 2, "turn_cosine": 2, "neighbour_alignment": 1}
"""Each feature, and how many earlier frames it reads."""

_WORDS = {
    "sqrt_step": "speed",
    "sqrt_net_step": "distance gained over two frames",
    "turn_cosine": "straightness of the path",
    "neighbour_alignment": "movement along with neighbours",
}


def describe(name: str) -> str:
    """What a high value of a motion feature means, in plain words."""
    return _WORDS[name]
