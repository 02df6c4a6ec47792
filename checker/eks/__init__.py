"""Clusters, node sources, their effective IMDS settings, workloads and placement."""
