"""Differential equations and simulators: diffrax, dynamiqs and MJX."""

from functools import partial
from typing import Any

import diffrax
import dynamiqs as dq
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from benchmarks.harness import Case, Contest, alike


@jax.enable_x64()
def robertson(count: int) -> Contest:
    """Robertson's stiff reactions (1966), for several sets of rates."""

    def change(_: jax.Array, y: jax.Array, rates: jax.Array) -> jax.Array:
        slow, fast, back = rates * jnp.stack([y[0], y[1] ** 2, y[1] * y[2]])
        return jnp.stack([back - slow, slow - fast - back, fast])

    def solve(rates: jax.Array) -> Any:
        term, start = diffrax.ODETerm(change), jnp.array([1.0, 0, 0])
        control = diffrax.PIDController(rtol=1e-8, atol=1e-8)
        return diffrax.diffeqsolve(
            term, diffrax.Kvaerno5(), 0, 100, 2e-4, start, rates, stepsize_controller=control
        ).ys

    rates = np.array([0.04, 3e7, 1e4]) * np.random.default_rng(0).uniform(0.5, 2, (count, 3))
    return alike(jax.vmap(solve), rates, tolerance=1e-6)


def pulse_gradient(pieces: int = 100) -> Contest:
    """The gradient of a gate's fidelity by pulse amplitudes, for two coupled 3-level transmons."""
    a, b = dq.destroy(3, 3)
    drift = 0.1 * (a.dag() @ b + b.dag() @ a) - 0.3 * a.dag() @ a.dag() @ a @ a
    times = jnp.linspace(0, 20, pieces + 1)

    def fidelity(amplitudes: jax.Array) -> jax.Array:
        hamiltonian = drift + dq.pwc(times, amplitudes, a + a.dag())
        result = dq.sepropagator(hamiltonian, times[np.array([0, -1])], save_propagators=False)
        return abs(result.final_propagator.to_jax()[3, 0]) ** 2

    amplitudes = np.random.default_rng(0).uniform(0, 0.1, pieces).astype(np.float32)
    return alike(jax.value_and_grad(fidelity), amplitudes, tolerance=1e-2)


def cavity_sweep(count: int = 32, levels: int = 12) -> Contest:
    """A driven, lossy cavity, at several detunings."""
    a, times = dq.destroy(levels), jnp.linspace(0, 5, 21)

    def photons(detunings: jax.Array) -> jax.Array:
        hamiltonian = detunings[:, None, None] * (a.dag() @ a) + 0.5 * (a + a.dag())
        options = {"exp_ops": [a.dag() @ a], "progress_meter": False}
        return dq.mesolve(hamiltonian, [a], dq.fock(levels, 0), times, **options).expects

    return alike(photons, np.linspace(-2, 2, count, dtype=np.float32))


def robot_arms(count: int = 256, joints: int = 7, steps: int = 10) -> Contest:
    link = """<body pos="0 0 0.2"><joint axis="{}" range="-60 60" damping="0.1"/>
        <geom type="capsule" size="0.03" fromto="0 0 0 0 0 0.2" contype="0" conaffinity="0"/>"""
    chain = "".join(link.format(("0 1 0", "1 0 0")[i % 2]) for i in range(joints))
    model = mjx.put_model(
        mujoco.MjModel.from_xml_string(
            f"""<mujoco><option iterations="2" ls_iterations="4"/>
            <worldbody>{chain}{"</body>" * joints}</worldbody></mujoco>"""
        )
    )
    rest = mjx.make_data(model)

    def rollout(angles: jax.Array) -> jax.Array:
        start = rest.replace(qpos=angles)
        return jax.lax.fori_loop(0, steps, lambda _, data: mjx.step(model, data), start).qpos

    angles = np.random.default_rng(0).uniform(-1.1, 1.1, (count, joints)).astype(np.float32)
    return alike(jax.vmap(rollout), angles)


CASES = [
    Case("diffrax: Robertson's stiff problem, alone", partial(robertson, 1), bar=7),
    Case("diffrax: Robertson's stiff problem, a batch of 8", partial(robertson, 8), bar=2),
    Case("diffrax: Robertson's stiff problem, a batch of 256", partial(robertson, 256), bar=4),
    Case("dynamiqs: gradient of a gate on 9 levels, by 100 pulse amplitudes", pulse_gradient),
    Case("dynamiqs: master equation of 12 levels, 32 detunings", cavity_sweep),
    Case("MJX: 10 steps of 256 arms with 7 joints", robot_arms),
]
