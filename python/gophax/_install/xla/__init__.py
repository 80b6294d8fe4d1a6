"""Ops in XLA's own operations, for calls that are too small to pay for a kernel."""
