"""Every readout from a stack of sums, with its interval or the reason why it has no value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from morphoscale.arrays import Bools, Floats
from morphoscale.dynamics.density import ratio
from morphoscale.readouts.catalogue import MARKER, READOUTS, Readout, marker_readout
from morphoscale.readouts.jackknife import Interval, draws, interval
from morphoscale.readouts.sums import Sums
from morphoscale.readouts.survival import mean_cycle
from morphoscale.readouts.units import Units
from morphoscale.readouts.walks import LEAST_PAIRS, PERSISTENCES, Walk, mean_speed, signed_power

LEAST_EVIDENCE = 4
"""For a persistence time, in standard errors."""
LEAST_CYCLES = 5
MOST_EXTRAPOLATED = 0.25
"""Of a cycle time."""
FEW_EVENTS = 10
"""Units with fewer in all may agree by luck, so a rate's interval is then at least Poisson's."""

_NOT_FOLLOWED = "no cell is followed from one frame to the next"


@dataclass(frozen=True)
class Recorded:
    """What holds for the whole experiment."""

    units: Units
    width: int
    """Frames in a bin of the life tables."""
    markers: Sequence[str] = ()

    @cached_property
    def readouts(self) -> dict[str, Readout]:
        return {each.name: each for each in (*READOUTS, *map(marker_readout, self.markers))}


@dataclass(frozen=True)
class Estimate:
    """Each array has an entry for each period."""

    interval: Interval
    faults: Mapping[str, Bools] = field(default_factory=dict)
    """Reasons for giving no value, and where each holds. The first that does is given."""

    @cached_property
    def reasons(self) -> list[str]:
        faults = {**self.faults, "there are no cells": ~np.isfinite(self.interval.value)}
        holds = np.broadcast_arrays(*faults.values())
        return list(np.select(holds, list(faults), "").tolist())

    def shown(self, readout: Readout, units: Units) -> Floats:
        """(3, periods): the value and its bounds, in real units."""
        numbers = np.clip(self.interval[:3], *readout.limits)
        numbers = numbers * units.factor(readout.length, readout.time)
        return np.where(np.array(self.reasons) == "", numbers, np.nan)


def estimate(units: Sums, recorded: Recorded) -> dict[str, Estimate]:
    """From sums with the axes (independent units, periods). The first is the span tested."""
    sums, found = draws(units), {}
    for name, values, faults in (*_motion(sums), *_population(sums, recorded)):
        of_total = {why: np.broadcast_to(at, values.shape)[0] for why, at in faults.items()}
        found[name] = Estimate(interval(values, recorded.readouts[name].power), of_total)
    for name, events in {"division_rate": "divisions", "death_rate": "deaths"}.items():
        found[name] = _at_least_poisson(found[name], sums[events][0], sums["exposure"][0])
    found["doubling_time"] = _doubling_time(found["growth_rate"])
    return {name: found[name] for name in recorded.readouts}


def _motion(sums: Sums) -> Iterator[tuple[str, Floats, dict[str, Bools]]]:
    pairs, walk = sums["pairs"], Walk.fit(sums)
    # A period alone says too little about the noise.
    noise = np.broadcast_to(walk.noise[:, :1], walk.noise.shape)
    speed = mean_speed(sums, noise)
    few = {
        _NOT_FOLLOWED: pairs[..., 0] == 0,
        "too few tracks of four frames to tell motion from noise": pairs[:, :1, 2] < LEAST_PAIRS,
    }
    yield "speed", speed, few
    few = few | {"too few steps": pairs[..., 2] < LEAST_PAIRS}
    yield "localisation_noise", np.sqrt(walk.noise / 4), few
    persists = walk.evidence >= LEAST_EVIDENCE
    reach = 3 * np.sum(pairs >= LEAST_PAIRS, axis=-1)
    straight = {"cells keep their course for longer than the tracks show": walk.persistence > reach}
    straight = {why: holds & persists for why, holds in straight.items()}
    yield "diffusion", walk.diffusion, few | straight
    is_brief = ~persists | (walk.persistence <= PERSISTENCES[0] * 1.01)
    brief = {"no course is seen to last beyond the next frame": is_brief}
    yield "persistence_time", walk.persistence, few | brief | straight
    still = few | {"cells barely move beyond the noise": ~(speed > np.sqrt(noise) / 4 + 1e-6)}
    yield "directedness", ratio(signed_power(walk.flow, 0.5), speed), still
    for axis, name in enumerate("yx"):
        yield f"directedness_{name}", ratio(sums["net"][..., axis], pairs[..., 0] * speed), still


def _population(sums: Sums, recorded: Recorded) -> Iterator[tuple[str, Floats, dict[str, Bools]]]:
    def mean(name: str, column: str, why: str) -> tuple[str, Floats, dict[str, Bools]]:
        n = sums[f"n {column}"]
        return name, ratio(sums[f"sum {column}"], n), {why: n == 0}

    yield mean("area", "area_px", "no whole cell has an area")
    for name in recorded.readouts:
        if name.startswith(MARKER):
            yield mean(name, name, "no whole cell has a level")
    unseen = {"no frame was imaged": sums["frames"] == 0}
    no_images = {"it needs the images": np.isnan(sums["cover"])}
    yield "confluence", ratio(sums["cover"], sums["frames"]), no_images | unseen
    yield "count", ratio(sums["count"], sums["frames"]), unseen
    brief = {"cells are seen in fewer than two frames": sums["presence"] == 0}
    yield "growth_rate", ratio(sums["gain"], sums["presence"]), brief
    unfollowed = {_NOT_FOLLOWED: sums["exposure"] == 0}
    yield "division_rate", ratio(sums["divisions"], sums["exposure"]), unfollowed
    yield "death_rate", ratio(sums["deaths"], sums["exposure"]), unfollowed
    cycle, extrapolated = mean_cycle(sums, recorded.width)
    n_cycles = sums["division_events"].sum(axis=-1)
    unfinished = {
        f"fewer than {LEAST_CYCLES} cells are followed from birth to division": (
            n_cycles < LEAST_CYCLES
        ),
        "too many cycles outlast the movie": ~(extrapolated <= MOST_EXTRAPOLATED),
    }
    yield "cycle_time", cycle, unfollowed | unfinished


def _at_least_poisson(rate: Estimate, events: Floats, exposure: Floats) -> Estimate:
    value, low, high, error = rate.interval
    least = ratio(np.nan_to_num(special.gammaincinv(events, 0.025)), exposure)
    most = ratio(special.gammaincinv(events + 1, 0.975), exposure)
    few = events < FEW_EVENTS
    low, high = np.where(few, np.fmin(low, least), low), np.where(few, np.fmax(high, most), high)
    return replace(rate, interval=Interval(value, low, high, error))


def _doubling_time(growth: Estimate) -> Estimate:
    rate, slowest, fastest, error = growth.interval
    value, low, high = ratio(np.log(2), np.array([rate, fastest, slowest]))
    times = Interval(value, low, np.where(slowest <= 0, np.inf, high), ratio(error, rate))
    is_flat = rate <= np.fmax(2 * error, 1e-9)
    return Estimate(times, {**growth.faults, "the count does not clearly grow": is_flat})
