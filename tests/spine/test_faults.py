"""Faults that could end or hang a process, each tried in a child."""

import importlib.util
import signal
import textwrap
import time

import pytest

import gophax
from tests.spine.child import finish, linux_only, run, start

needs_jax = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs JAX")


def test_the_numpy_path_does_not_import_jax():
    assert run("solve(); random.gamma(0, 2.0); print('jax' in sys.modules)") == "False\n"


def test_a_forked_child_is_told_to_spawn():
    out = run("""
        solve()
        if os.fork() == 0:
            for call in (solve, gophax.info):
                try:
                    call()
                except RuntimeError as error:
                    print(error, flush=True)
            os._exit(0)
        os.wait()
        print(solve())
    """)
    assert out.count("'spawn' start method") == 2
    assert out.endswith("7500.0\n")


def test_a_forked_child_can_limit_threads():
    # scikit-learn does this around many of its own loops.
    out = run("""
        from threadpoolctl import threadpool_info, threadpool_limits
        solve()
        if os.fork() == 0:
            gophax.set_num_threads(2)
            with threadpool_limits(1):
                print({pool["num_threads"] for pool in threadpool_info()}, flush=True)
            os._exit(0)
        os.wait()
    """)
    assert out == "{1}\n"


def test_a_child_forked_before_the_first_call_works():
    out = run("""
        gophax.set_num_threads(3)
        if os.fork() == 0:
            print(solve(), gophax.info()["threads"], flush=True)
            os._exit(0)
        os.wait()
    """)
    assert out == "7500.0 3\n"


# The result is one number, but the search needs gigabytes.
UNDER_A_CAP = """
    import resource
    def search(nodes):
        return graph.distances(weights, np.array([[0, 1]]), 0, nodes, targets=np.array([1]))
    small, large = prepare(search, 10), prepare(search, 1_000_000_000)
    small(), solve()
    cap = 1024 * kilobytes("VmSize") + (1 << 30)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    try:
        print(large())
    except Exception as error:
        print(type(error).__name__, error)
    print(small(), solve())
"""


@linux_only
def test_refused_scratch_raises_memory_error():
    setup = "weights = np.ones(1); prepare = lambda f, n: lambda: f(n)\n"
    out = run(setup + textwrap.dedent(UNDER_A_CAP))
    assert out.startswith("MemoryError gophax.graph.distances: out of memory")
    assert out.endswith("[1.] 7500.0\n")


@linux_only
@needs_jax
def test_refused_scratch_raises_under_jit():
    setup = "import jax; weights = jax.numpy.ones(1)\n"
    setup += "prepare = lambda f, n: jax.jit(lambda: f(n)).lower().compile()\n"
    out = run(setup + textwrap.dedent(UNDER_A_CAP))
    assert "RESOURCE_EXHAUSTED: gophax.graph.distances: out of memory" in out
    assert out.endswith("[1.] 7500.0\n")


@pytest.mark.parametrize("few_numbers", [0, 10**9], ids=["large arrays", "arrays taken for small"])
def test_ctrl_c_stops_a_long_call(few_numbers):
    # Left alone, these searches would outlast the child's time limit many times over.
    child = start(f"""
        gophax._core.host._FEW_NUMBERS = {few_numbers}
        cost = np.ones((1000, 1000), np.float32)
        sources = np.stack(np.divmod(np.arange(200_000), 1000), axis=1)
        solve()
        try:
            print("ready", flush=True)
            graph.grid_distances(cost, sources, targets=np.array([[999, 999]]))
        except KeyboardInterrupt:
            print("stopped", solve())
    """)
    assert child.stdout.readline() == "ready\n"
    time.sleep(0.5)
    child.send_signal(signal.SIGINT)
    assert finish(child) == "stopped 7500.0\n"


def test_a_call_that_reaches_its_timeout_still_finishes():
    program = """
        from concurrent.futures import ThreadPoolExecutor
        gophax._core.host._FEW_NUMBERS, gophax._core.host._TIMEOUT_NS = 10**9, 1
        def long():
            return linalg.det(np.broadcast_to(2 * np.eye(4), (100_000, 4, 4))).sum()
        print(long(), ThreadPoolExecutor().submit(long).result())
    """
    assert run(program) == "1600000.0 1600000.0\n"


def test_a_handler_that_does_not_raise_lets_the_call_finish():
    out = run("""
        import threading
        a = np.random.default_rng(0).normal(size=(20_000, 16, 16))
        expected, seen = linalg.svd(a).S, []
        signal.signal(signal.SIGINT, lambda *_: seen.append(1))
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        while not seen:
            assert np.array_equal(linalg.svd(a).S, expected)
        print("whole")
    """)
    assert out == "whole\n"


@linux_only
def test_memory_stays_flat_over_100_000_calls():
    out = run("""
        a, weights, edges = np.eye(3), np.ones(2), np.array([[0, 1], [1, 2]])
        def calls(n):
            for _ in range(n // 4):
                linalg.solve(a, a), special.gammainc(a, a), graph.distances(weights, edges, 0, 3)
                try:
                    graph.distances(weights, edges, 0, 2)
                except ValueError:
                    pass
            return kilobytes("VmRSS")
        before = calls(20_000)
        print(calls(100_000) - before)
    """)
    assert int(out) < 4000


def test_the_module_reports_a_vector_build():
    out = run("import runpy; runpy.run_module('gophax', run_name='__main__')")
    assert f"gophax   {gophax.__version__}" in out
    assert " bits\nthreads  " in out
