"""Which files make up a state: what the command line names, and else what the settings do."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.documents import Document
from harness.rehearse.inputs.sources import Source
from harness.rehearse.settings import OF_A_PATH, Settings, items_of, keys_of, text_of


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """As the command line gives them."""

    paths: Sequence[str]
    values: Sequence[str] = ()
    release: str | None = None
    namespace: str | None = None
    exclude: Sequence[str] = ()


def sources_of(options: InputOptions, settings: Settings | None) -> list[Source]:
    if options.paths or not settings:
        return [source_of(path, options, settings) for path in options.paths]
    sources = []
    for entry in settings.items("paths"):
        own = keys_of(entry, ("path", *OF_A_PATH)) if isinstance(entry.value, dict) else {"path": entry}
        if "path" not in own:
            raise entry.error("this needs a `path`")
        sources.append(source_of(settings.path(own["path"]), options, settings, own))
    return sources


def source_of(
    path: str, options: InputOptions, settings: Settings | None, own: dict[str, Document] | None = None
) -> Source:
    entries = (settings.entries if settings else {}) | (own or {})

    def setting(key: str) -> str | None:
        return text_of(entries[key]) if key in entries else None

    values = options.values or (settings and list(map(settings.path, items_of(entries.get("values")))))
    namespace = options.namespace or setting("namespace") or "default"
    return Source(path, tuple(values or ()), options.release or setting("release"), namespace)


def exclusions_of(options: InputOptions, settings: Settings | None) -> list[str]:
    return [*options.exclude, *map(text_of, settings.items("exclude") if settings else ())]
