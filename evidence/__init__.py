"""Shows that each behaviour's test can fail. For work on the suites: it is not installed with the harness."""
