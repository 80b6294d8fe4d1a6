"""One job in two processes, through `jax.distributed` on this machine.

Each process holds half of a batch of linear systems. gophax solves each half where it lies,
and only the scalar loss and its gradient cross between them.
"""

import argparse
import socket
import subprocess
import sys

import jax
import numpy as np
from jax.sharding import PartitionSpec

from gophax import linalg

PROCESSES = 2


def loss(ridge: jax.Array, a: jax.Array, b: jax.Array) -> jax.Array:
    x = linalg.solve(a @ a.mT + ridge * np.eye(3, dtype=np.float32), b)
    return (x**2).mean()


def work(rank: int, port: int, count: int) -> None:
    address = f"127.0.0.1:{port}"
    jax.config.update("jax_platforms", "cpu")
    jax.distributed.initialize(address, PROCESSES, rank, coordinator_bind_address=address)
    mesh = jax.make_mesh((jax.device_count(),), ("batch",))
    split = jax.NamedSharding(mesh, PartitionSpec("batch"))

    # Each process makes all the data, to check the answer. In a real job it would load its half.
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((count, 3, 3), np.float32), np.ones((count, 3, 1), np.float32)
    halves = [
        jax.make_array_from_process_local_data(split, np.split(x, PROCESSES)[rank]) for x in (a, b)
    ]
    with jax.set_mesh(mesh):
        value, slope = jax.jit(jax.value_and_grad(loss))(1.0, *halves)

    expected = (np.linalg.solve(a @ a.mT + np.eye(3), b) ** 2).mean()
    np.testing.assert_allclose(value, expected, rtol=1e-4)
    print(f"process {rank}: loss {value:.5f}, slope {slope:.5f}, over {count:,} systems")
    jax.distributed.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a small batch")
    parser.add_argument("--worker", nargs=2, type=int, metavar=("RANK", "PORT"))
    args = parser.parse_args()
    if args.worker:
        work(args.worker[0], args.worker[1], count=1000 if args.quick else 1_000_000)
        return

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, *sys.argv, "--worker"]
    workers = [subprocess.Popen([*command, str(rank), str(port)]) for rank in range(PROCESSES)]
    codes = [worker.wait() for worker in workers]
    sys.exit(any(codes))


if __name__ == "__main__":
    main()
