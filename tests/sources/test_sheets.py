import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphoscale.design.wells import parse_well, well_name, well_position
from morphoscale.errors import InputError
from morphoscale.sources.sheets import decode, parse_numbers


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=5),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
)
def test_numbers_survive_any_locale(cents, marks):
    table = str.maketrans({",": marks[0], ".": marks[1]})
    texts = pd.Series([f"{value / 100:,.2f}".translate(table) for value in cents])
    parsed = parse_numbers(texts, None, marks[1] == ",", str)
    assert parsed.tolist() == pytest.approx([value / 100 for value in cents], rel=1e-14)


@pytest.mark.parametrize(
    ("texts", "semicolons", "first"),
    [
        (["1,250", "0,5"], True, 1.25),
        (["1,250", "0.5"], False, 1250),
        (["1.250", "0,5"], True, 1250),
        (["1.250", "n/a"], False, 1.25),
    ],
)
def test_the_rest_of_a_column_settles_a_doubtful_number(texts, semicolons, first):
    assert parse_numbers(pd.Series(texts), None, semicolons, str)[0] == first


def test_a_doubtful_number_alone_is_refused():
    with pytest.raises(InputError, match=r'"1\.250" could be a decimal or thousands'):
        parse_numbers(pd.Series(["7", "1.250"]), None, True, str)


@given(
    st.lists(
        st.sampled_from(["10 µM", "Müller", "β-Gal", "TNF\u03b1", "DMSO", "37 °C", "对照"]),
        min_size=1,
    )
)
def test_utf_8_is_never_taken_for_another_encoding(words):
    text = "well,condition\n" + "\n".join(f"A1,{word}" for word in words)
    assert decode(text.encode()) == text


@given(st.integers(0, 47), st.integers(0, 71))
def test_well_names_and_positions_agree(row, column):
    name = well_name(row, column)
    assert well_position(name) == (row, column)
    assert parse_well(f"r{row + 1:02d}c{column + 1}") == parse_well(name.lower()) == name
