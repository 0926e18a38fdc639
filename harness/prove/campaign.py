"""Trying each broken cluster on the cheapest provider that shows its fault, and then a healthy one."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

from harness.bundled import PROFILES
from harness.errors import HarnessError
from harness.prove.proof import Proof
from harness.prove.runs import Result, Runner
from harness.providers.choice import choose, provider_named
from harness.providers.profile import Profile, load_profile
from harness.terminal import progress

_BROKEN = PROFILES / "broken"
_CHEAPEST_FIRST = ("sim", "native", "kind")
_HEALTHY = "healthy"
_SPEAKING = threading.Lock()


def broken_profiles(names: Sequence[str]) -> list[Profile]:
    """Bundled profiles by name and the user's own by path; all the bundled ones if none is named."""
    bundled = {path.stem: f"broken/{path.stem}" for path in sorted(_BROKEN.glob("*.yaml"))}
    profiles: dict[str, Profile] = {}
    for name in names or bundled:
        stem = name.removeprefix("broken/")
        if stem not in bundled and not name.endswith((".yaml", ".yml", ".json")):
            raise HarnessError(
                f"there is no broken cluster {name!r}: name a file, or one of {', '.join(bundled)}"
            )
        profile = load_profile(bundled.get(stem, name))
        if not profile.must_fail:
            raise HarnessError(f"{profile.path} has no `mustFail`: list the behaviours that it should break")
        if profiles.setdefault(_label(profile), profile).path != profile.path:
            raise HarnessError(f"two profiles are called {_label(profile)}: rename one of the files")
    return list(profiles.values())


def providers_to_try(wish: str | None) -> list[str]:
    """Simulated nodes, and the cheaper kind of real ones."""
    if wish is None and (usable := [name for name in _CHEAPEST_FIRST if not provider_named(name).obstacle()]):
        return usable[: 2 if usable[0] == "sim" else 1]
    return [choose(wish, load_profile(None))[0]]


def prove(profiles: Sequence[Profile], providers: Sequence[str], runner: Runner, jobs: int) -> list[Proof]:
    with ThreadPoolExecutor(jobs) as pool:
        try:
            proofs = list(pool.map(partial(_try_broken, providers, runner), profiles))
            healthy = _try_healthy(proofs, runner, pool)
        except BaseException:
            runner.stop()
            raise
    for proof in proofs:
        proof.healthy = healthy
    return proofs


def _try_broken(providers: Sequence[str], runner: Runner, profile: Profile) -> Proof:
    """Behaviours with a test that simulated nodes skip, and none that failed there, go on to real nodes."""
    proof = Proof(profile)
    behaviours = list(profile.must_fail)
    breaks_kubelets = profile.kubelet != load_profile(None).kubelet
    for provider in providers[-1:] if breaks_kubelets else providers:
        if behaviours:
            _announce(f"{profile.name} on {provider}: {' '.join(behaviours)}")
            results = runner.run(_label(profile), profile.path, provider, behaviours)
            proof.results += results
            undecided = _behaviours(results, "skipped") - _behaviours(results, "failed")
            behaviours = [behaviour for behaviour in behaviours if behaviour in undecided]
    return proof


def _try_healthy(proofs: Sequence[Proof], runner: Runner, pool: Executor) -> list[Result]:
    """A test that fails everywhere proves nothing, so each failure is tried again without the fault."""
    wanted: dict[str, set[str]] = {}
    for proof in proofs:
        for result in proof.results:
            if result.verdict == "failed":
                wanted.setdefault(result.provider, set()).update(
                    result.behaviours & {*proof.profile.must_fail}
                )

    def run(provider: str) -> list[Result]:
        _announce(f"a healthy cluster on {provider}: the {len(wanted[provider])} behaviours that failed")
        return runner.run(_HEALTHY, None, provider, sorted(wanted[provider]))

    return [result for results in pool.map(run, wanted) for result in results]


def _announce(message: str) -> None:
    with _SPEAKING:
        progress(message)


def _behaviours(results: Sequence[Result], verdict: str) -> set[str]:
    return {behaviour for result in results if result.verdict == verdict for behaviour in result.behaviours}


def _label(profile: Profile) -> str:
    return f"broken/{profile.path.stem}"
