from harness.wording import counted, listed

__all__ = ["counted", "listed"]
