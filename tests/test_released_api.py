"""What has been released keeps working: every line of released_api.txt must still hold.

The file pins the Python functions, the ops of the C ABI, and the ops that an exported program can
hold. At a release, `python tests/test_released_api.py` prints its new contents.
tests/c/abi_test.c pins the C header, and gocore/api_test.go the Go API.
"""

import inspect
from pathlib import Path

import gophax
from gophax._core import library
from gophax._core.signature import signature_of


def python_api(module=gophax):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from python_api(value)
        elif callable(value):
            parameters = inspect.signature(value).parameters.values()
            plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
            yield f"{module.__name__}.{name}{plain}"


def ops():
    for name, entry in library.table().items():
        signature = signature_of(name)
        params = " ".join(f"{param}:{kind}" for param, kind in signature.params.items())
        yield f"op {name} {entry['signature']} | {params}".rstrip()
        yield f"op {name} types " + " ".join(",".join(map(str, t)) for t in signature.types)


def test_the_api_is_the_released_one():
    released = Path(__file__).with_name("released_api.txt").read_text().splitlines()
    assert not set(released) - {*python_api(), *ops()}


if __name__ == "__main__":
    print(*python_api(), *ops(), sep="\n")
