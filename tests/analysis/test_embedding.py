import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from morphoscale.analysis.cell_tables import CellTables
from morphoscale.analysis.embedding import SnippetModel, draw_snippets, fit_snippet_space
from morphoscale.embed.atlas import fit_atlas
from morphoscale.embed.backends import CpuBackend
from morphoscale.embed.settings import EmbedSettings
from morphoscale.keys import FieldKey
from morphoscale.memo import Memo

KEY = FieldKey("1", "A01", 0)


def test_a_memo_spares_the_search_of_unchanged_frames_and_changes_no_place():
    frame, label = np.divmod(np.arange(200), 20)
    table = pd.DataFrame({"frame": frame, "label": label + 1, "parent_frame": frame - 1})
    table["parent_label"] = table["label"] * (frame > 0)
    table[["a", "b"]] = np.random.default_rng(0).normal(size=(200, 2))
    tables = CellTables([KEY], lambda work, _: [work[KEY](KEY, table)])
    settings = EmbedSettings(length=2, features=["a", "b"])
    space = fit_snippet_space(tables, ["a", "b"], settings, 0)
    model = SnippetModel(
        space, fit_atlas(draw_snippets(tables, space, 50, 0), settings, CpuBackend())
    )

    model.place(KEY, table.query("frame < 9"), memo=(first := Memo()))
    table.loc[table["frame"].eq(3) & table["label"].eq(1), "a"] += 1
    recalled = model.place(KEY, table, novelty=True, memo=(second := Memo(first.used)))
    assert_frame_equal(recalled, model.place(KEY, table, novelty=True), check_exact=True)
    # The snippets that end in frames 3 and 4 hold the changed cell, and frame 9 is new.
    assert len(second.used.keys() - first.used.keys()) == 3
    assert model.place(KEY, table.query("frame == 0"), memo=Memo()).empty
