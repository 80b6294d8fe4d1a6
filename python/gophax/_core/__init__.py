"""Checks arguments, loads the library and calls its ops. Only `_core.jax` imports JAX."""
