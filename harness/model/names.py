"""How findings name objects."""

from harness.kube.objects import Json, name_of, namespace_of


def path_of(obj: Json) -> str:
    return f"{namespace_of(obj)}/{name_of(obj)}"
