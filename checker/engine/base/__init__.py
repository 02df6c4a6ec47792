"""`--base`: the same check at the merge base, which tells what runs today and which findings are old."""
