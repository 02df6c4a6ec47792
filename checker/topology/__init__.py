"""Decides which environments each root has and which cluster each node and workload is in, and records why."""
