"""A history drawn as one self-contained page, with no script in it.

`scene` and `lives` read the history, `story` picks the moments that matter, and `chart`, `lanes` and
`pod_lanes` draw on a `canvas` that `page` wraps.
"""

from harness.report.timeline.page import render_timeline

__all__ = ["render_timeline"]
