"""The Python in the docs runs, and their links lead somewhere."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import gophax

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda path: path.name)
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


def program(language):
    page = (ROOT / "docs" / "go-and-c.md").read_text()
    return re.search(f"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def output(command, folder):
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_the_go_program_runs(tmp_path):
    (tmp_path / "main.go").write_text(program("go"))
    (tmp_path / "go.mod").write_text(
        f"module user\ngo 1.26\nrequire gophax v0.0.0\nreplace gophax => {ROOT}\n"
    )
    shutil.copy(ROOT / "go.sum", tmp_path)
    assert output(["go", "run", "-mod=mod", "."], tmp_path) == "[1 2 8 2]\n"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_program_runs(tmp_path):
    (tmp_path / "solve.c").write_text(program("c"))
    package = Path(gophax.__file__).parent
    options = [f"-I{ROOT / 'capi'}", f"-L{package}", "-lgophax", f"-Wl,-rpath,{package}"]
    output(["cc", "solve.c", *options], tmp_path)
    assert output(["./a.out"], tmp_path) == "[1 2 8 2]\n"
