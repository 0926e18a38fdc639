"""The ways in which a run ends other than by passing or failing."""


class HarnessError(Exception):
    """Bad input or a missing prerequisite. The message names the cause and, where known, the fix."""


class Inconclusive(Exception):
    """The evidence supports neither a pass nor a failure."""


class SetupFailed(Exception):
    """A scenario could not be arranged, so its promise was never put to the test."""


class Unsupported(HarnessError):
    """This cluster or machine cannot do what was asked. Under pytest this is a skip."""
