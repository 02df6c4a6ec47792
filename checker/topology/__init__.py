"""Decides what runs where: roots in environments, nodes and workloads in clusters, each with its reason."""
