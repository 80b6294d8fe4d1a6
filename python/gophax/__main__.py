"""`python -m gophax` prints the version, vector width, threads, CUDA kernels and JAX in use."""

import gophax
from gophax._core import builds


def main() -> None:
    info = gophax.info()
    bits = info["vector_bits"]
    print(f"gophax   {info['version']}")
    print(f"vectors  {f'{bits} bits' if bits else 'none: the scalar kernels are in use'}")
    print(f"threads  {info['threads']}")
    print(f"CUDA     {', '.join(info['cuda']) or f'not in use: {builds.obstacle}'}")
    print(f"JAX      {info['jax'] or 'not installed'}")


if __name__ == "__main__":
    main()
