# The harness's own plugin is loaded through its entry point, as it is in any other project.
pytest_plugins = ["pytester"]
