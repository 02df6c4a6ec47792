"""Turns an analysis into the result that users see, with secrets masked."""
