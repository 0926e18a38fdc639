"""What happened on a cluster: recorded once, then waited on, judged and drawn."""

from harness.history.file import History, HistoryWriter, open_history
from harness.history.record import Record
from harness.history.recorder import Recorder
from harness.history.state import State

__all__ = ["History", "HistoryWriter", "Record", "Recorder", "State", "open_history"]
