"""Shortest paths on edge lists and cost rasters, with derivatives in O(V + E) memory."""

from gophax.graph._edge_list import edge_list
from gophax.graph._grid import grid_distances
from gophax.graph._paths import distances, predecessors
from gophax.graph._soft import soft_distances

__all__ = ["distances", "edge_list", "grid_distances", "predecessors", "soft_distances"]
