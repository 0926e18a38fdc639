"""What Kubernetes is meant to decide, as pure functions that know nothing of histories."""
