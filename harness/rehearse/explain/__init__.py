"""Why the cluster did what it did: the objects responsible, the figures and the smallest fix."""
