"""The entry point of the image."""

import sys

from harness.subjects.podscaler.command import main

sys.exit(main(sys.argv[1:]))
