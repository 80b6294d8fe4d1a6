"""Draws docs/linalg_orders.png, the time per flop by order: `python -m benchmarks.orders`."""

import timeit
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.linalg import check_all, matrices, normal
from gophax import linalg
from gophax._core.constants import MAX_BLOCKED, MAX_PACKED

OUTPUT = Path(__file__).parents[1] / "docs/linalg_orders.png"
ENTRIES = 1 << 19  # in a batch
ROUNDS = 8  # of timing every order, so that a slow period cannot spoil all of one order's times

# The greatest order, and the flops of the textbook algorithm (Golub and Van Loan).
ROUTINES = {
    "solve": (MAX_BLOCKED, lambda n: 2 / 3 * n**3 + 2 * n**2),
    "inv": (MAX_BLOCKED, lambda n: 2 * n**3),
    "cholesky": (MAX_BLOCKED, lambda n: n**3 / 3 + n**2 / 2),
    "qr": (MAX_PACKED, lambda n: 8 / 3 * n**3),
    "eigh": (MAX_PACKED, lambda n: 9 * n**3),
    "svd": (MAX_PACKED, lambda n: 21 * n**3),
}


def seconds_each(name: str, orders: range) -> list[float]:
    """For each order, the seconds per float32 matrix of a NumPy batch, in the best round."""
    timers, function = [], getattr(linalg, name)
    for n in orders:
        count = ENTRIES // n**2
        a, b = matrices(name, n, count, np.float32), normal((count, n, 1), np.float32, 1)
        args = (a, b) if name == "solve" else (a,)
        check_all(name, a, b, function(*args))
        timers.append((timeit.Timer(lambda args=args: function(*args)), count))  # type: ignore[misc]
    times = [[timer.timeit(1) / count for timer, count in timers] for _ in range(ROUNDS)]
    return list(np.min(times, axis=0))


def main() -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    panel = figure.subplots()
    for name, (greatest, flops) in ROUTINES.items():
        orders = range(2, greatest + 1)
        times = 1e12 * np.array(seconds_each(name, orders)) / flops(np.array(orders))
        panel.loglog(orders, times, ".-", markersize=3, linewidth=1, label=name)
        steps = np.maximum(times[1:] / times[:-1], times[:-1] / times[1:])
        print(f"{name}: the greatest step is {steps.max():.2f}×, from order {steps.argmax() + 2}")
    ticks = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128]
    panel.set_xticks(ticks, [str(n) for n in ticks])
    panel.set_xticks([], minor=True)
    panel.set(xlabel="order", ylabel="picoseconds for each flop")
    panel.grid(alpha=0.3)
    panel.legend()
    figure.savefig(OUTPUT, dpi=90)


if __name__ == "__main__":
    main()
