"""Say which providers this machine can run, and what stands in the way of the others."""

import argparse

from harness.providers import registry
from harness.providers.choice import PREFERENCE, provider_named
from harness.terminal import table
from harness.tools import KUBERNETES_VERSIONS, cache_directory
from harness.verdict import EXIT_BAD_INPUT


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="kube-harness doctor", description=__doc__).parse_args(arguments)
    obstacles = {name: provider_named(name).obstacle() for name in PREFERENCE}
    usable = [name for name, obstacle in obstacles.items() if obstacle is None]
    providers = [
        (
            name,
            f"cannot run: {obstacle}"
            if obstacle
            else "ready, and the default"
            if name == usable[0]
            else "ready",
        )
        for name, obstacle in obstacles.items()
    ]
    facts = [
        ("existing", "needs only a kubeconfig: --cluster-kubeconfig FILE"),
        ("", ""),
        ("versions", ", ".join(KUBERNETES_VERSIONS)),
        ("cache", str(cache_directory())),
        ("state", str(registry.state_directory())),
    ]
    clusters = [("cluster", f"{home.name} ({home.provider}): {_standing(home)}") for home in registry.homes()]
    print("\n".join(table([*providers, *facts, *clusters])))
    return 0 if usable else EXIT_BAD_INPUT


def _standing(home: registry.Home) -> str:
    if home.kept_marker.exists():
        return f"kept until `kube-harness down --name {home.name}`"
    if not home.adopt():
        return f"in use by process {home.owner}"
    home.release()
    return "abandoned; `kube-harness cleanup` removes it"
