"""The entry point of the image."""

import gc
import sys

from harness.subjects.podscaler.command import main

# Imports and the first load make objects by the hundred thousand, and hardly any garbage.
gc.set_threshold(100_000)

sys.exit(main(sys.argv[1:]))
