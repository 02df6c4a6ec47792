"""From a finding to edits of the user's own files."""
