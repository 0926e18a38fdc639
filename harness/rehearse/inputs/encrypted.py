"""Objects that SOPS has encrypted. We hold no key, and a Secret's values are never needed."""

from typing import Any

from harness.kube.objects import Json, dig

_NEVER_USED = ("data", "stringData", "binaryData", "env", "args", "command")


def is_encrypted(value: Any) -> bool:
    return dig(value, "sops", "mac") is not None


def hides_identity(obj: Json) -> bool:
    names = [dig(obj, "metadata", key) for key in ("name", "namespace")]
    return _has_ciphertext([obj.get("apiVersion"), obj.get("kind"), *names])


def hides_spec(obj: Json) -> bool:
    return _has_ciphertext(obj.get("spec"))


def holds_only_data(obj: Json) -> bool:
    """It is a Secret or a ConfigMap, even if its kind is encrypted."""
    return "spec" not in obj and not {"data", "stringData"}.isdisjoint(obj)


def in_the_clear(obj: Json) -> Json:
    """Without what SOPS added, and without the values that an API server would refuse."""
    clear = {key: value for key, value in obj.items() if key not in ("sops", "binaryData")}
    for key in ("labels", "annotations"):
        if isinstance(entries := dig(clear, "metadata", key), dict):
            kept = {name: value for name, value in entries.items() if not _has_ciphertext(value)}
            clear["metadata"] = clear["metadata"] | {key: kept}
    return {key: value for key, value in clear.items() if key == "spec" or not is_ciphertext(value)}


def is_ciphertext(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("ENC[")


def _has_ciphertext(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_has_ciphertext(inner) for key, inner in value.items() if key not in _NEVER_USED)
    return any(map(_has_ciphertext, value)) if isinstance(value, list) else is_ciphertext(value)
