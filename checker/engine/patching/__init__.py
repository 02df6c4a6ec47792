"""Tries each candidate fix in memory, refuses one that does more than it declares, and writes the rest."""
