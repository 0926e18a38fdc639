"""Where the suites and cluster profiles are: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

SUITES = _ROOT / "suites"
PROFILES = _ROOT / "clusters"
ALLURE_CATEGORIES = _ROOT / "reports" / "categories.json"
