"""The replacements for `jax.experimental.sparse`."""
