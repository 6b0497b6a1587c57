import re
from pathlib import Path

import pytest

from docs import settings_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_settings_page_matches_the_code():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_python_example_runs(small_screen, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "images").symlink_to(small_screen / "images")
    (tmp_path / "map.csv").symlink_to(small_screen / "plate_map.csv")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert names["hits"]["condition"].tolist() == ["shifted"]
    assert (tmp_path / "out/report.html").exists()
