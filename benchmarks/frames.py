"""The simulated frames that the speed benchmarks share: 1020x1280, about 300 cells, seeded."""

from morphoscale.arrays import Image, Labels
from morphoscale.simulate.microscope import film
from morphoscale.simulate.plate import lay_out
from morphoscale.simulate.settings import ScreenSpec


def benchmark_movie(frames: int) -> list[tuple[Image, Labels]]:
    """Consecutive frames of a control well, with their true labels."""
    spec = ScreenSpec(cells=300, size=(1020, 1280), frames=frames)
    return [(frame.image, frame.labels) for frame in film(spec, lay_out(1)[0], 1)]


def benchmark_frame() -> tuple[Image, Labels]:
    """The movie's first frame."""
    return benchmark_movie(1)[0]
