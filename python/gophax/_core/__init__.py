"""Checks arguments, loads the library and calls its ops. Outside `_core.jax`, JAX is optional."""
