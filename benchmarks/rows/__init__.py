"""One module for each row of reports/bench.json. Its `measure()` gives the row, with a `ratio`."""
