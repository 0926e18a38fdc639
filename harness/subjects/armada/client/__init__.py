"""What talks to an Armada API, bundled or real. Nothing here imports the scheduler."""
