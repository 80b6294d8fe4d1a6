"""The inside of `gophax.random` and `gophax.special`. Only `rules` imports JAX."""
