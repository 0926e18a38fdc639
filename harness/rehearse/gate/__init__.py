"""Judging a change against its base, and passing only what was tested."""
