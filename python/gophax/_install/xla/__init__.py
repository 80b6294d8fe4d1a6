"""Ops written in XLA's own operations, for calls that are too small for a kernel."""
