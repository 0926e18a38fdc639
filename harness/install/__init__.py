"""Putting a team's own manifests on a test's cluster."""
