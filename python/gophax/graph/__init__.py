"""Shortest paths on edge lists and cost rasters.

Their derivatives take memory that does not grow with the number of sources.
"""

from gophax.graph._circuit import currents, resistance_distances
from gophax.graph._edge_list import edge_list
from gophax.graph._grid import grid_distances, grid_nearest_source, grid_routes
from gophax.graph._paths import assign, distances, nearest_source, predecessors, routes
from gophax.graph._soft import expected_costs, soft_distances
from gophax.graph._steps import grid_edges, grid_steps

__all__ = [
    "assign",
    "currents",
    "distances",
    "edge_list",
    "expected_costs",
    "grid_distances",
    "grid_edges",
    "grid_nearest_source",
    "grid_routes",
    "grid_steps",
    "nearest_source",
    "predecessors",
    "resistance_distances",
    "routes",
    "soft_distances",
]
