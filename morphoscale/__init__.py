"""Cell states, their dynamics and a hit list from label-free time-lapse screens."""

__version__ = "0.1.0"
