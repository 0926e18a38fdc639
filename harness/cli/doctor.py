"""Say which providers and versions this machine can run, and what stands in the way of the others."""

import argparse
from collections.abc import Iterator

from harness.model.versions import SUPPORTED, TESTED, minor_version
from harness.providers import registry
from harness.providers.choice import PREFERENCE, provider_named
from harness.terminal import table
from harness.tools import cache_directory
from harness.tools.binaries import packaged_versions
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
        *_versions({name: provider_named(name).versions() for name in usable}),
        ("", ""),
        ("cache", str(cache_directory())),
        ("state", str(registry.state_directory())),
    ]
    clusters = [("cluster", f"{home.name} ({home.provider}): {_standing(home)}") for home in registry.homes()]
    print("\n".join(table([*providers, *facts, *clusters])))
    return 0 if usable else EXIT_BAD_INPUT


def _versions(offers: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    own_build = ", ".join(name for name in offers if name != "kind")
    for version in SUPPORTED:
        ready = ", ".join(name for name, versions in offers.items() if version in versions)
        parts = [f"ready on {ready}" if ready else "cannot run here as it is"]
        if own_build and version not in packaged_versions():
            parts.append(f"{own_build} with --cluster-binaries DIR")
        parts += ["the default"] * (version == minor_version(None)) + ["untested"] * (version not in TESTED)
        yield version, "; ".join(parts)


def _standing(home: registry.Home) -> str:
    if home.kept_marker.exists():
        return f"kept until `kube-harness down --name {home.name}`"
    if not home.adopt():
        return f"in use by process {home.owner}"
    home.release()
    return "abandoned; `kube-harness cleanup` removes it"
