"""The library heeds the settings of the process that loads it, and changes none."""

import re
import shutil
import subprocess

import pytest

from tests.spine.child import linux_only, run

UNSET = {"GOPHAX_NUM_THREADS": "", "OMP_NUM_THREADS": ""}
THREADS = "print(gophax.info()['threads'])"


@pytest.mark.parametrize(
    ("settings", "threads"),
    [
        ({"GOPHAX_NUM_THREADS": "5"}, 5),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"GOPHAX_NUM_THREADS": "3", "OMP_NUM_THREADS": "1"}, 3),
    ],
)
def test_threads_come_from_the_environment(settings, threads):
    assert run(THREADS, **UNSET | settings) == f"{threads}\n"
    assert run(f"os.environ.update({settings}); {THREADS}", **UNSET) == f"{threads}\n"


def test_openmp_can_only_lower_the_default():
    outs = {run(THREADS, **UNSET | {"OMP_NUM_THREADS": text}) for text in ("", "4000", "many")}
    assert len(outs) == 1


def test_a_malformed_number_of_threads_is_an_error_until_one_is_set():
    program = """
        try:
            solve()
        except ValueError as error:
            print(error)
        gophax.set_num_threads(2)
        print(solve())
    """
    out = run(program, GOPHAX_NUM_THREADS="many")
    assert 'GOPHAX_NUM_THREADS is "many"' in out
    assert out.endswith("7500.0\n")


def test_the_choice_of_cuda_may_be_made_in_python():
    program = """
        import warnings
        os.environ["GOPHAX_CUDA"] = "1"
        with warnings.catch_warnings(record=True) as caught:
            print(bool(gophax.info()["cuda"]) or "GOPHAX_CUDA" in str(caught[0].message))
    """
    assert run(program, GOPHAX_CUDA="0") == "True\n"


@linux_only
def test_the_default_follows_affinity():
    program = f"os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); {THREADS}"
    assert run(program, **UNSET) == "1\n"


@linux_only
def test_limits_on_a_parent_control_group_are_obeyed(tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("needs a mount namespace")
    # In a namespace of its own, the child sees a made-up job, with one core and 300 MB.
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "cpu.max").write_text("100000 100000\n")
    (tmp_path / "job" / "memory.max").write_text("300000000\n")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    program = f"""
        import subprocess
        for made_up, real in ("/cgroup", f"/proc/{{os.getpid()}}/cgroup"), ("", "/sys/fs/cgroup"):
            subprocess.run(["mount", "--bind", "{tmp_path}" + made_up, real], check=True)
        {THREADS}
        try:
            graph.distances([1.0], [[0, 1]], 0, 100_000_000, targets=[1])
        except MemoryError as error:
            print(error)
    """
    assert run(program, unshare, **UNSET).startswith("1\ngophax.graph.distances: out of memory")


def test_the_environment_is_left_as_it_was():
    program = """
        import subprocess
        before = subprocess.check_output("/usr/bin/env"), dict(os.environ)
        solve()
        print(before == (subprocess.check_output("/usr/bin/env"), dict(os.environ)))
    """
    assert run(program) == "True\n"


def test_threadpoolctl_sees_and_limits_the_threads():
    program = """
        from threadpoolctl import threadpool_info, threadpool_limits
        def seen():
            return [x["num_threads"] for x in threadpool_info() if x["user_api"] == "gophax"]
        with threadpool_limits(2):
            pass
        print(seen())  # the library is still not loaded
        with threadpool_limits(1):
            print(gophax.info()["threads"], seen())
        with threadpool_limits(3, user_api="gophax"):
            print(gophax.info()["threads"])
        print(gophax.info()["threads"], seen())
    """
    assert run(program, GOPHAX_NUM_THREADS="5") == "[None]\n1 [1]\n3\n5 [5]\n"


@linux_only
@pytest.mark.parametrize(
    ("limit", "field", "left", "named"),
    [("RLIMIT_AS", "VmSize", 300, "ulimit -v"), ("RLIMIT_DATA", "VmData", 20, "ulimit -d")],
)
def test_too_little_room_to_start_raises_and_says_how_much_will_do(limit, field, left, named):
    out = run(f"""
        import re, resource
        def leave(megabytes):
            cap = 1024 * kilobytes("{field}") + int(megabytes * 1e6)
            resource.setrlimit(resource.{limit}, (cap, resource.RLIM_INFINITY))
        leave({left})
        try:
            solve()
        except MemoryError as error:
            print(error)
            leave(2 + int(re.search(r"([0-9,]+) MB", str(error))[1].replace(",", "")))
        print({{solve() for _ in range(300)}})
    """)
    assert re.match(rf"gophax: Go's runtime needs [0-9,]+ MB of .*{named}", out)
    assert out.endswith("{7500.0}\n")


@linux_only
def test_limits_and_signals_stay_as_they_were():
    out = run("""
        import faulthandler, re, resource
        def state():
            masks = re.findall(r"Sig(?:Blk|Ign|Cgt):(.*)", open("/proc/self/status").read())
            # The C library takes signals 32 and 33 for itself, with its first thread.
            return open("/proc/self/limits").read(), [int(mask, 16) % 2**31 for mask in masks]
        faulthandler.enable()
        urgent = []
        signal.signal(signal.SIGURG, lambda *_: urgent.append(1))
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, most))
        before = state()
        linalg.svd(np.random.default_rng(0).normal(size=(20_000, 16, 16)))
        print(state() == before, urgent)
    """)
    assert out == "True []\n"
