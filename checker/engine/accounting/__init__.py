"""The books that must balance before a change gets a pass."""
