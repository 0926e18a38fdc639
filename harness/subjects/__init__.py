"""Programs under test, deployed like any other. Suites treat them as black boxes."""
