"""The environments in which a root is applied: its sets of variable files, and its workspaces."""
