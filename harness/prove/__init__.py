"""Show that the suites bite: run them against clusters that are broken on purpose."""
