from collections import Counter

from morphoscale.features.names import FEATURES, PAPER_FEATURES, describe


def test_the_papers_91_features():
    families = Counter(name.split("_")[0] for name in PAPER_FEATURES)
    assert families == {"zernike": 49, "haralick": 12, "boundary": 15, "contact": 15}
    assert set(PAPER_FEATURES) < set(FEATURES)


def test_every_feature_has_plain_words():
    assert not any("_" in describe(name) for name in FEATURES)
    assert describe("boundary_3") == "outline with 3 lobes"
    assert describe("my_own_column") == "my_own_column"
