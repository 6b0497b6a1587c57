"""The held-out log-likelihood of the microstate Markov model, at the run's own settings."""

from functools import partial

from morphoscale.embed.census import NoSnippetsError
from morphoscale.embed.curves import likelihood_table
from morphoscale.pipeline.context import Context
from morphoscale.pipeline.embedding_files import read_card
from morphoscale.pipeline.trials import CrossValidation
from morphoscale.store.results import Results

PANEL_CELLS = 100_000


def likelihood(context: Context) -> None:
    """Publish the table `likelihood`. The run's own map saw every well, so each fold fits anew."""
    trials = CrossValidation(context, "likelihood")
    context.results(trials.stage, trials.digest, partial(_score, trials))


def _score(trials: CrossValidation) -> Results:
    if read_card(trials.context.folder) is None:
        return Results()
    length = trials.settings.length
    try:
        panel = trials.panel(trials.gather(PANEL_CELLS), length)
        scores = trials.run(panel, [(length, 2)], ["observed"], length)[length, 2]["observed"]
    except NoSnippetsError as error:
        return Results(notes=[f"There is no held-out likelihood. {error}"])
    table = likelihood_table(scores, panel, length, trials.context.settings.seed)
    return Results({"likelihood": trials.named(table)}, trials.caveats(panel))
