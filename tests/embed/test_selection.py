import pytest

from morphoscale.embed.selection import select_features
from morphoscale.embed.settings import EmbedSettings
from morphoscale.errors import InputError
from morphoscale.features.names import FEATURES
from morphoscale.track.names import MOTION


def test_the_paper_has_91_features_and_no_motion():
    features = select_features(EmbedSettings(features="paper").features, FEATURES)
    assert list(features.values()) == [0] * 91


def test_positions_alone_give_motion():
    assert select_features(EmbedSettings().features, ()) == MOTION


def test_names_and_patterns_come_in_the_tables_order():
    columns = ("area [um2]", "code_1", "code_2", "other")
    assert list(select_features(["code_*", "area [um2]"], columns)) == list(columns[:3])


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("aera", 'no feature "aera"'),
        ("paper", 'no feature "boundary_0"'),
        ("appearance", "no features of appearance"),
    ],
)
def test_features_that_the_cells_lack_are_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        select_features([wanted], ())
