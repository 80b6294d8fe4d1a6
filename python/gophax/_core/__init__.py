"""The way from Python to the op table. Only `_core.jax` imports JAX."""
