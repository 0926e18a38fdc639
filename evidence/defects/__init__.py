"""One module for each area of the suites, with its `DEFECTS`."""
