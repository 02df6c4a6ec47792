"""Finds files and roots, decodes them, tells what each is, and enforces limits."""
