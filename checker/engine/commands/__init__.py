"""The work behind `hopcheck explain`, `hopcheck init` and `hopcheck nodes`."""
