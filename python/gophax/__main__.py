"""`python -m gophax` prints the version, vector width, threads, CUDA kernels and JAX in use."""

import gophax
from gophax._core import builds


def main() -> None:
    info = gophax.info()
    bits = info["vector_bits"]
    print(f"gophax   {info['version']}")
    print(f"vectors  {f'{bits} bits' if bits else 'none: the scalar kernels are in use'}")
    print(f"threads  {info['threads']}")
    by_default = [name for name in info["cuda"] if name not in info["cuda_untried"]]
    print(f"CUDA     {', '.join(by_default) or f'not in use: {builds.obstacle}'}")
    if untried := info["cuda_untried"]:
        state = "on" if untried[0] in info["cuda"] else "off without GOPHAX_CUDA=all"
        print(f"         never run on a GPU, and {state}: {', '.join(untried)}")
    print(f"JAX      {info['jax'] or 'not installed'}")


if __name__ == "__main__":
    main()
