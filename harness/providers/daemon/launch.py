"""`python -I -S launch.py MODULE SETTINGS` runs a module of this package without importing the harness."""

import importlib
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).parent
    sys.path.append(str(package.parent))
    importlib.import_module(f"{package.name}.{sys.argv[1]}").main(json.loads(sys.argv[2]))
