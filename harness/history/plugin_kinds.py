"""The kinds that plugins ask to have recorded."""

from harness import hooks
from harness.kube.resources import WELL_KNOWN


def plugin_kinds() -> dict[str, str]:
    """The apiVersion of each."""
    named: dict[str, str] = {}

    def take(_plugin: str, added: object) -> None:
        match added:
            case (str(api_version), str(kind)):
                first = WELL_KNOWN[kind].api_version if kind in WELL_KNOWN else named.get(kind, api_version)
                if first != api_version:
                    raise ValueError(
                        f"a history knows a kind by its name alone, and {kind} is that of {first}"
                    )
                named[kind] = api_version
            case _:
                raise TypeError(f"{added!r} is not (apiVersion, kind)")

    hooks.gather("kinds", take)
    return named
