"""A scheduler that ranks nodes as it always does, but leaves nothing to chance."""

import copy

from harness.kube import Json

WEIGHTS = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "NodeResourcesFit": 1,
    "VolumeBinding": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
}
# The extender gives the nth node 10n points, so among 10,000 nodes one point of a plugin still outweighs it.
_SCALE = 100_000


def with_tie_breaker(config: Json, extender: Json) -> Json:
    """`config` is what the profile asks for. Every node is looked at, since a sample is chance."""
    return config | {
        "percentageOfNodesToScore": 100,
        "extenders": [*(config.get("extenders") or ()), extender],
        "profiles": [_scaled(profile) for profile in copy.deepcopy(config.get("profiles") or [{}])],
    }


def _scaled(profile: Json) -> Json:
    profile.pop("percentageOfNodesToScore", None)
    plugins = profile.setdefault("plugins", {})
    everywhere = plugins.setdefault("multiPoint", {})
    enabled = everywhere.setdefault("enabled", [])
    named = {each["name"] for each in (*enabled, *everywhere.get("disabled", ()))}
    if "*" not in named:
        enabled += [{"name": name, "weight": weight} for name, weight in WEIGHTS.items() if name not in named]
    for plugin in (*enabled, *plugins.get("score", {}).get("enabled", ())):
        plugin["weight"] = (plugin.get("weight") or 1) * _SCALE
    settings = profile.setdefault("pluginConfig", [])
    settings[:] = [each for each in settings if each["name"] != "DefaultPreemption"]
    settings.append({"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}})
    return profile
