"""Kubernetes manifests and Helm values, with positions."""
