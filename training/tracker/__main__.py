"""Fit the tracker's costs: `python -m training.tracker`. It takes a few minutes on one core."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from morphoscale.track.costs import BUILTIN_COSTS, Costs, save_costs
from training.tracker.fitting import alone, fit
from training.tracker.movies import MOVIES, Movie, make_movie
from training.tracker.rounds import FIRST_GUESS, link_problem, movie_problem, track


def fit_costs(movies: Sequence[Movie]) -> Costs:
    """Each part is fitted to what the tracker proposes with the parts that came before it."""
    costs: Costs = FIRST_GUESS
    for sample, steps in ((movies[::5], 600), (movies, 6000)):
        costs = fit([p for movie in sample for p in track(movie, costs).frames], steps, 16)
    tracked = [track(movie, costs) for movie in movies]
    costs |= fit([movie_problem(each) for each in tracked], 2500, 6)
    return costs | fit([link_problem(each, costs) for each in tracked], 800, 6, alone)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.tracker", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("MORPHOSCALE_DATA"))
    parser.add_argument("--without", nargs="*", default=[], choices=MOVIES, help="sources to skip")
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
    save_costs(fit_costs(movies), options.out)


if __name__ == "__main__":
    main()
