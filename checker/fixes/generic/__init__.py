"""The `edit` and `set` strategies, which make a change that a check or a policy states as data."""
