"""Runs the stages in order, and again over the edits of a fix."""
