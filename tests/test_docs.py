"""The Python in the docs runs, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

import gophax

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", filter(blocks, PAGES), ids=lambda path: path.name)
def test_code_runs(page, tmp_path, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    try:
        for number, code in enumerate(blocks(page), 1):
            exec(compile(code, f"{page.name}, block {number}", "exec"), namespace)
    finally:
        gophax.uninstall()


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
