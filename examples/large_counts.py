"""Fits a posterior with concentrations of 30 million by NumPyro's SVI, in float32.

The model is rate ~ Gamma(2, 1e-7) and count ~ Poisson(rate), whose exact posterior is known. The
same program runs twice. With `gophax.install()` it finds that posterior and stays there. Without
gophax, the fit takes minutes, and does not settle.
"""

import argparse
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import SVI, TraceMeanField_ELBO

import gophax

COUNTS = np.array([2.8e7, 3e7, 3.3e7], np.float32)
SHAPE, RATE = 2.0, 1e-7
EXACT = SHAPE + COUNTS.astype(float)  # the posterior's concentrations


def model() -> None:
    with numpyro.plate("words", len(COUNTS)):
        rate = numpyro.sample("rate", dist.Gamma(SHAPE, RATE))
        numpyro.sample("count", dist.Poisson(rate), obs=COUNTS)


def guide() -> None:
    # The mean is measured in standard errors, so that one step size suits both parameters.
    start = jnp.full(len(COUNTS), 1e4)
    concentration = numpyro.param("concentration", start, constraint=dist.constraints.positive)
    mean = COUNTS + np.sqrt(COUNTS) * numpyro.param("offset", jnp.full(len(COUNTS), 10.0))
    with numpyro.plate("words", len(COUNTS)):
        numpyro.sample("rate", dist.Gamma(concentration, concentration / mean))


def fit(steps: int) -> tuple[jax.Array, jax.Array]:
    """Return the concentrations and the loss at each step."""
    optimiser = numpyro.optim.Adam(lambda step: 0.2 / (1 + step / 30), b2=0.9)
    svi = SVI(model, guide, optimiser, TraceMeanField_ELBO(num_particles=64))

    def step(state: numpyro.infer.svi.SVIState, _: None) -> tuple[Any, Any]:
        state, loss = svi.update(state)
        return state, (svi.get_params(state)["concentration"], loss)

    return jax.lax.scan(step, jax.jit(svi.init)(jax.random.key(0)), length=steps)[1]


def report(title: str, steps: int) -> float:
    concentrations, losses = (np.asarray(x)[steps // 2 :] for x in fit(steps))
    error = abs(concentrations / EXACT - 1).max()
    print(f"{title}: in the second half of the fit, the concentrations are within {error:.1%} of")
    print(f"the exact ones, and the loss is {losses.mean():.2f} ± {losses.std():.2f}.\n")
    return error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the run without gophax")
    args = parser.parse_args()

    with gophax.install("gamma"):
        assert report("With gophax", 2000) < 0.1
    if not args.quick:
        report("Without", 2000)


if __name__ == "__main__":
    main()
