"""A simulated screen of the trajectory paper's size, from raw images to the report."""

import json
import sys
from typing import Any

from benchmarks.runs import FULL_FRAME, run_command, simulated
from morphoscale.simulate.settings import ScreenSpec

SPEC = ScreenSpec(wells=42, fields=1, frames=97, cells=100, size=FULL_FRAME)


def measure(scheduler: str | None = None) -> dict[str, Any]:
    with simulated(SPEC) as screen:
        return run_command(
            screen, *(["--scheduler", scheduler] if scheduler else ["--workers", "2"])
        )


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
