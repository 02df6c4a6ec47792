"""Assigns nodes and workloads to clusters. `ways.py` lists how, and `map.py` runs that list."""
