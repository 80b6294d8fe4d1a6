"""The benchmarks. `python -m benchmarks [area] [words in a title]` runs them."""
