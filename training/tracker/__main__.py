"""Fit the tracker's costs: `python -m training.tracker`. It takes five minutes on one core.

That gives the shipped costs. It keeps their first pass, unless told to fit that too.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from morphoscale.track.costs import BUILTIN_COSTS, Costs, load_costs, save_costs
from training.tracker.fitting import alone, fit
from training.tracker.movies import MOVIES, Movie, make_movie
from training.tracker.rounds import FIRST_GUESS, link_problem, movie_problem, track


def fit_first_pass(movies: Sequence[Movie]) -> Costs:
    """The costs of links and forks. Each round is fitted to what the one before proposes."""
    costs: Costs = FIRST_GUESS
    for sample, steps in ((movies[::5], 600), (movies, 6000)):
        costs = fit([p for movie in sample for p in track(movie, costs).frames], steps, 16)
    return costs


def fit_second_pass(movies: Sequence[Movie], first_pass: Costs) -> Costs:
    """All the costs: the others are fitted to the tracklets that this first pass leaves."""
    tracked = [track(movie, first_pass) for movie in movies]
    costs = {kind: first_pass[kind] for kind in FIRST_GUESS}
    costs |= fit([movie_problem(each) for each in tracked], 2500, 6)
    return costs | fit([link_problem(each, costs) for each in tracked], 1500, 6, alone)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.tracker", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MORPHOSCALE_DATA"))
    parser.add_argument("--without", nargs="*", default=[], choices=MOVIES, help="sources to skip")
    parser.add_argument("--first-pass", action="store_true", help="fit links and forks too")
    parser.add_argument("-o", "--out", type=Path, default=BUILTIN_COSTS)
    options = parser.parse_args()
    if options.data is None:
        parser.error("give the folder of real data with --data or MORPHOSCALE_DATA")
    movies = [
        make_movie(source, number, options.data)
        for source, count in MOVIES.items()
        if source not in options.without
        for number in range(count)
    ]
    first_pass = fit_first_pass(movies) if options.first_pass else load_costs()
    save_costs(fit_second_pass(movies, first_pass), options.out)


if __name__ == "__main__":
    main()
