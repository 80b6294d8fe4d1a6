"""Times every public function through every interface, beside the fastest peer that runs here.

`python -m benchmarks survey [words]` prints the speed-ups, worst first. The words choose a part:

| Word | Chooses |
|---|---|
| `linalg`, `stats.beta`, `sparse.matmul/vector` | The functions of that name, or under it. |
| `numpy`, `eager`, `jit`, `vmap`, `grad`, `hook` | An interface. |
| `float32`, `float64` | A precision. |
| `small`, `middling`, `large` | A size. |
| `seed=7` | Other sizes and inputs. |
"""

import faulthandler
import re
import sys
from collections.abc import Collection, Iterable

from benchmarks.harness import duration, figure
from benchmarks.survey import gamma, graph, linalg, sparse
from benchmarks.survey.entry import SIZES
from benchmarks.survey.interfaces import INTERFACES
from benchmarks.survey.measure import NOTABLE, Row, measure

ENTRIES = {e.name: e for area in (sparse, linalg, gamma, graph) for e in area.ENTRIES}
PRECISIONS = ("float32", "float64")

_PATIENCE = 300  # seconds for one function
_STANDARD_ERROR = 2
_HEADER = (
    "| Function | Interface | Inputs | Time | Speed-up over | Filling |\n|---|---|---|---|---|---|"
)


def report(phrase: str) -> None:
    words = phrase.split()
    seeds = [word for word in words if re.fullmatch(r"seed=\d+", word)]
    seed = int(seeds[-1].removeprefix("seed=")) if seeds else 0
    kinds = ENTRIES, INTERFACES, PRECISIONS, SIZES
    for word in words:
        if word not in seeds and not any(_under(word, name) for kind in kinds for name in kind):
            sys.exit(f"The survey has nothing called {word!r}.\n\n{__doc__}")
    names, interfaces, precisions, sizes = (_chosen(kind, words) for kind in kinds)

    rows = []
    try:
        for name in names:
            # JAX can hang when two batched calls of LAPACK run at once. The survey then ends.
            faulthandler.dump_traceback_later(_PATIENCE, exit=True, file=_STANDARD_ERROR)
            for row in measure(ENTRIES[name], interfaces, precisions, sizes, seed):
                print(_line(row), file=sys.stderr, flush=True)  # to show progress
                rows.append(row)
    finally:
        faulthandler.cancel_dump_traceback_later()
    rows.sort(key=lambda row: row.ratio)
    print(f"Seed {seed}. A ratio is bold if the peer takes over {duration(NOTABLE)}.\n")
    print(_table(rows))

    notable = [row for row in rows if row.peer_seconds > NOTABLE]
    worst: dict[str, Row] = {}
    for row in notable:
        worst.setdefault(row.name, row)
    losses = [row for row in notable if row.ratio < 1]
    print(
        f"\nOf {len(rows):,} rows, {len(notable):,} are bold, and {len(losses):,} of those are "
        f"losses. In {sum(row.filling > row.peer_seconds for row in losses):,} of the losses, just "
        "filling arrays of the result's size takes longer than the peer."
    )
    print("These are the worst, with one row for each function:\n")
    print(_table(list(worst.values())[:10]))
    if wrong := [row for row in rows if row.error]:
        sys.exit(f"\nThese answers differ from the peer's:\n\n{_table(wrong)}")


def _under(word: str, name: str) -> bool:
    return name == word or name.startswith((word + ".", word + "/"))


def _chosen(names: Collection[str], words: list[str]) -> list[str]:
    """The names that the words choose, or all of them if they choose none."""
    return [name for name in names if any(_under(word, name) for word in words)] or list(names)


def _table(rows: Iterable[Row]) -> str:
    return "\n".join([_HEADER, *map(_line, rows)])


def _line(row: Row) -> str:
    bold = "**" * (row.peer_seconds > NOTABLE)
    verdict = f", but off by {row.error:.1e}" if row.error else ""
    filling = duration(row.filling) if row.filling and row.ratio < 1 else ""
    return (
        f"| `{row.name}` | {row.interface} | {row.size} {row.precision}: {row.inputs} "
        f"| {duration(row.seconds)} "
        f"| {bold}{figure(row.ratio)}×{bold} {row.peer} ({duration(row.peer_seconds)}){verdict} "
        f"| {filling} |"
    )
