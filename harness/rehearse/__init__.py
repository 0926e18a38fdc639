"""What a team's own manifests will do on a change, a drain or a node loss. See docs/how-to/rehearse.md."""
