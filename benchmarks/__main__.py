"""Prints Markdown tables of timings: `python -m benchmarks [area] [phrase in a title]`.
An area is a module of benchmarks. By default, all but `libraries` and `gpu` are run."""

import argparse
import importlib
import statistics
import subprocess
import sys

from benchmarks.harness import Case, Outcome, duration, figure, run

AREAS = [
    "sparse",
    "solves",
    "large_solves",
    "cliffs",
    "linalg",
    "products",
    "gamma",
    "stats",
    "graph",
    "many_searches",
    "landscapes",
    "install",
    "programs",
    "sweep",
    "overhead",
    "survey",
]


def row(case: Case, outcome: Outcome) -> str:
    ratios = [seconds / outcome.seconds for seconds in outcome.peer_seconds.values()]
    peers = "; ".join(
        f"**{figure(ratio)}×** {name} ({duration(seconds)})"
        for ratio, (name, seconds) in zip(ratios, outcome.peer_seconds.items(), strict=True)
    )
    memory = "" if outcome.megabytes is None else f"{figure(outcome.megabytes)} MB"
    bars = []
    if case.bar is not None and ratios:
        bars.append(f"{case.bar:.3g}×" + " (missed)" * (ratios[0] < case.bar))
    if case.megabytes is not None and outcome.megabytes is not None:
        bars.append(f"{case.megabytes:g} MB" + " (missed)" * (outcome.megabytes > case.megabytes))
    return (
        f"| {case.title} | {duration(outcome.seconds)} | {peers} | {memory} | {', '.join(bars)} |"
    )


def report(area: str, words: str) -> None:
    module = importlib.import_module(f"benchmarks.{area}")
    print(f"\n## {area}\n")
    if area in ("sweep", "cliffs", "survey"):
        module.report(words)
        return
    print("| Work | Time | Speed-up over | Memory | Bar |\n|---|---|---|---|---|")
    gains = []
    for case in module.cases() if area == "libraries" else module.CASES:
        if words in case.title:
            outcome = run(case)
            gains += [seconds / outcome.seconds for seconds in outcome.peer_seconds.values()]
            print(row(case, outcome), flush=True)
    if area == "libraries" and gains:
        mean, median = statistics.geometric_mean(gains), statistics.median(gains)
        print(f"\nGeometric mean {mean:.2f}×, median {median:.2f}×, worst {min(gains):.2f}×.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("area", nargs="?", choices=[*AREAS, "libraries", "gpu"])
    parser.add_argument("words", nargs="*", help="run only the cases whose titles hold these")
    args = parser.parse_args()
    if args.area:
        report(args.area, " ".join(args.words))
    else:
        # Each area gets its own process, so that none inherits another's heap.
        for area in AREAS:
            subprocess.run([sys.executable, "-m", "benchmarks", area], check=True)


if __name__ == "__main__":
    main()
