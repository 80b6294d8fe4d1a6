"""Times the hooks of `install()` at sizes from one element up, as JAX's time divided by ours.

Each call is the body of a `scan` whose steps wait for each other, so that no dispatch from Python
hides a loss. An area's module has the `ROWS` of its table, and its `COLUMNS`, which are sizes
counted in its `UNIT`. It also has the `PROBES` that the module `thresholds` measures.
"""

import importlib

from benchmarks.harness import Case, figure, run
from benchmarks.sweep.loop import contest


def report(words: str) -> None:
    """Print the rows whose area and title hold these words, as in "linalg solve, 4×4"."""
    for area in ("linalg", "gamma", "sparse"):
        module = importlib.import_module(f"{__name__}.{area}")
        rows = [row for row in module.ROWS if words in f"{area} {row.title}".replace("`", "")]
        if rows:
            sizes = " | ".join(f"{size:,}" for size in module.COLUMNS)
            print(f"| {module.UNIT} | {sizes} |\n|{'---|' * (len(module.COLUMNS) + 1)}")
        for row in rows:
            outcomes = [run(Case("", contest(row, size))) for size in module.COLUMNS]
            ratios = [figure(o.peer_seconds["without"] / o.seconds) for o in outcomes]
            print(f"| {row.title} | {' | '.join(ratios)} |", flush=True)
        if rows:
            print()
