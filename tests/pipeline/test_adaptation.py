"""A run whose segmenter is out of its depth, and what it says of each field."""

import numpy as np
import pytest
import torch
from distributed import Client

from morphoscale.segment import adapt
from morphoscale.segment.model_file import load_model
from morphoscale.segment.network_segmenter import BUILTIN_WEIGHTS
from morphoscale.segment.quality import LEAST_TRUST
from morphoscale.segment.scores import MatchCounts


def test_a_run_that_is_in_its_depth_keeps_the_builtin_weights_and_trusts_its_fields(experiment):
    fields = experiment.run(masks=None).table("field_qc")
    assert np.all(fields[["mask_trust", "track_trust"]] > LEAST_TRUST)
    assert not (experiment.out / "model" / "segmenter.safetensors").exists()


def test_of_given_masks_only_the_tracks_are_judged(experiment):
    run = experiment.run()
    later = run.cells().compute().query("frame > 0").fillna({"link_probability": 0})
    expected = later.groupby(["well", "field"])["link_probability"].mean()
    assert run.table("field_qc")["mask_trust"].isna().all()
    np.testing.assert_allclose(run.table("field_qc")["track_trust"], expected, rtol=1e-6)


@pytest.mark.parametrize("steady_cells", [90, 50], ids=["kept", "refused"])
def test_a_run_segments_with_the_adapted_weights_only_if_they_are_kept(
    experiment, monkeypatch, steady_cells
):
    """The adapted weights here find nothing, which shows whose labels the run has."""
    blind = load_model(BUILTIN_WEIGHTS)
    torch.nn.init.constant_(blind.network.head.bias, -100)
    before, after = (adapt.Steadiness(MatchCounts(n, 100, 100), 1) for n in (60, steady_cells))
    outcome = adapt.Adaptation(blind, before, after)
    monkeypatch.setattr(adapt, "adapt_if_needed", lambda *_: outcome)
    with Client(processes=False, n_workers=1, dashboard_address=None, set_as_default=False) as here:
        options = {"masks": None, "until": "measure", "client": here}
        run = experiment.run(**options)
        assert not experiment.rewritten_by(**options)
    assert run.table("frames")["n_cells"].any() != outcome.kept
    assert (experiment.out / "model" / "segmenter.safetensors").exists() == outcome.kept
    assert outcome.summary() in (experiment.out / "run.json").read_text()
