"""The workloads of each cluster: what they take from IMDS, and where they can run."""
