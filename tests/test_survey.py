"""The survey of speed names every public function, and runs."""

import dataclasses
import importlib.util

import pytest

import gophax

pytest.importorskip("jax")

from benchmarks import survey


def test_every_public_function_and_class_has_an_entry():
    areas = ["sparse", "linalg", "random", "special", "graph"]
    modules = {area: getattr(gophax, area) for area in areas}
    modules |= {f"stats.{name}": getattr(gophax.stats, name) for name in gophax.stats.__all__}
    if importlib.util.find_spec("jaxscape"):
        modules["jaxscape"] = importlib.import_module("gophax.jaxscape")
    public = {f"{prefix}.{name}" for prefix, module in modules.items() for name in module.__all__}
    assert public == {name.partition("/")[0] for name in survey.ENTRIES}


def test_a_part_runs_through_every_interface(capsys):
    survey.report("linalg.inv small float32 seed=1")
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if "`" in line]
    assert {row[1] for row in rows} == set(survey.INTERFACES)
    ratios = [float(row[4].strip("*").partition("×")[0]) for row in rows[:6]]
    assert ratios == sorted(ratios)


def test_each_entry_agrees_with_its_first_peer():
    for name, entry in survey.ENTRIES.items():
        if first := dict(list(entry.peers.items())[:1]):
            alone = dataclasses.replace(entry, peers=first, jax=None)
            for row in survey.measure(alone, ["numpy"], ["float32"], ["small"], seed=2):
                assert not row.error, name


def test_a_wrong_answer_or_word_is_reported(monkeypatch):
    wrong = dataclasses.replace(survey.ENTRIES["linalg.inv"], ours=lambda a: a, jax=None)
    monkeypatch.setitem(survey.ENTRIES, "linalg.inv", wrong)
    with pytest.raises(SystemExit, match="differ from the peer's"):
        survey.report("linalg.inv numpy small")
    with pytest.raises(SystemExit, match="nothing called 'huge'"):
        survey.report("huge")
