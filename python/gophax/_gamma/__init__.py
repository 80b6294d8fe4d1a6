"""The inside of `gophax.random`, `gophax.special` and `gophax.stats`. Only the rules, `_formulas`
and `_lowering` import JAX."""
