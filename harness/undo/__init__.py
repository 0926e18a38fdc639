"""Write down how to undo a change before making it, so that even a killed run can be cleaned up."""

from harness.undo.journal import Journal
from harness.undo.steps import Delete, DeleteAll, Patch, Reconnect, RemoveTaint, Start, UndoStep

__all__ = ["Delete", "DeleteAll", "Journal", "Patch", "Reconnect", "RemoveTaint", "Start", "UndoStep"]
