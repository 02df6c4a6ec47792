"""Lists what was not checked, so that a pass means that everything else was."""
