import pytest

from morphoscale.config import load_settings, parse_assignments
from morphoscale.errors import InputError


def test_values_win_over_the_file_and_the_file_over_the_preset(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('preset = "copperman2023"\n[embed]\nlength = 4\nmicrostates = 10\n')
    embed = load_settings(file, {"embed.length": 6}).embed
    assert (embed.length, embed.microstates, embed.n_neighbors) == (6, 10, 200)


def test_a_file_saved_by_notepad_reads_like_a_clean_one(tmp_path):
    (tmp_path / "settings.toml").write_bytes(b"\xef\xbb\xbf[embed]\r\nlength = 4\r\n")
    assert load_settings(tmp_path / "settings.toml").embed.length == 4


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("true", True),
        ("donor", "donor"),
        ("a=b", "a=b"),
        ("007", "007"),
        ('["a", "b"]', ["a", "b"]),
        ("[a,b]", ["a", "b"]),
        ("[[1, 2]]", [[1, 2]]),
    ],
)
def test_a_set_value_is_toml_and_a_bare_word_is_text(text, value):
    assert parse_assignments([f"a.b={text}"]) == {"a.b": value}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"embed.lenght": 3}, "embed.lenght is not a setting. Did you mean embed.length"),
        ({"embedd.length": 3}, "embedd.length is not a setting. Did you mean embed.length"),
        ({"embed.length": 0}, "embed.length = 0: Input should be greater than or equal to 1"),
        ({"preset": "../x"}, 'no preset "../x". Choose from copperman2023'),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(InputError, match=message):
        load_settings(values=values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[embed]\nlength = eight", r"settings.toml is not valid TOML.*line 2"),
        (b"[embed]\nsize = 8", "settings.toml: embed.size is not a setting"),
        ("seed = 1".encode("utf-16"), "settings.toml is not UTF-8"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "settings.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "settings.toml")
