"""Why admission refused an object."""

import difflib
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from harness.kube.objects import Json, Ref, dig, name_of, namespace_of
from harness.kube.pods import containers_of, priority_of
from harness.kube.quantity import Amounts, format_quantity, parse_amounts
from harness.model.limit_ranges import with_defaults
from harness.model.priority import class_for
from harness.model.quota import charge, exceeded, in_scope
from harness.patches import Edit, Patch
from harness.rehearse.explain import limits
from harness.rehearse.explain.edits import container_edit, edit, patch
from harness.rehearse.explain.pending import holders
from harness.rehearse.explain.words import ITS_PODS, Explanation, amounts
from harness.rehearse.simulation.admission import AdmissionRefusal, Exceeded, exceeded_in
from harness.rehearse.simulation.bookkeeping import charged_pods
from harness.rehearse.simulation.view import View
from harness.wording import listed

_UNSTATED = re.compile(r"failed quota: (\S+): must specify (.+)")
_NO_CLASS = re.compile(r"no PriorityClass with name (\S+) was found")
_POD_SECURITY = re.compile(r'violates PodSecurity "([^"]+)"')
_POLICY = re.compile(r"ValidatingAdmissionPolicy '([^']+)'")
_USUAL = {"cpu": "100m", "memory": "128Mi"}  # where a figure must be stated, and nothing suggests one


def lacks_headroom(refusal: AdmissionRefusal) -> bool:
    """Whether the pod is acceptable in itself, and only the quota is full."""
    if refusal.refused["kind"] != "Pod" or not (said := exceeded_in(refusal.message)):
        return False
    return all(amount <= said.limited[name] for name, amount in said.requested.items())


def explain_refusal(
    view: View, refusal: AdmissionRefusal, needed: int, outdated: Sequence[Json] = ()
) -> Explanation:
    """`needed` is how many more such pods the fix should make way for. More will replace the `outdated`."""
    if refusal.refused["kind"] == "ReplicaSet":
        needed = 1  # however many pods it would hold
    explanation = _explain(view, refusal.refused, refusal.message, needed, outdated) or Explanation(
        f"The API server says: {refusal.message.rstrip('.')}.", "remove the cause that it names"
    )
    return explanation._replace(evidence=refusal.message)


def _explain(
    view: View, refused: Json, message: str, needed: int, outdated: Sequence[Json]
) -> Explanation | None:
    namespace = namespace_of(refused) or ""
    if said := exceeded_in(message):
        return _exceeded(view, refused, said, needed, outdated)
    if found := _UNSTATED.search(message):
        return _unstated(refused, *found.groups())
    if found := _NO_CLASS.search(message):
        close = difflib.get_close_matches(found[1], list(map(name_of, view.all("PriorityClass"))), n=1)
        other = f", or name PriorityClass {close[0]}" if close else " before the workload"
        return Explanation(
            f"PriorityClass {found[1]} does not exist.",
            f"create PriorityClass {found[1]}{other}",
            patches=tuple(_class_patches(view, found[1], close)),
        )
    if found := _POD_SECURITY.search(message):
        cause = f"Namespace {namespace} enforces Pod Security, and the pod {message}."
        return Explanation(
            cause,
            f"set those fields, or enforce a level below {found[1]} in Namespace {namespace}",
            patches=(_restricted(refused),) if found[1].startswith("restricted") else (),
        )
    if found := _POLICY.search(message):
        return Explanation(f"{message.rstrip('.')}.", f"satisfy ValidatingAdmissionPolicy {found[1]}")
    if "immutable" in message or re.search(r"may not (be )?change|updates to \w+ spec for fields", message):
        field = message.partition(":")[0]
        return Explanation(
            f"The change alters {field}, which is immutable, so the sync fails.",
            f"leave {field} as it was, or give the {refused['kind']} a new name",
        )
    if "insufficient quota to match these scopes" in message:
        name = dig(refused, "spec", "priorityClassName")
        cause = (
            f"This control plane admits PriorityClass {name} only where a quota is scoped to it; "
            f"{namespace} has none."
        )
        fix = f"add a ResourceQuota to {namespace} with the scope PriorityClass In [{name}]"
        scope = {"scopeName": "PriorityClass", "operator": "In", "values": [name]}
        quota = {
            "apiVersion": "v1",
            "kind": "ResourceQuota",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"hard": {"pods": "1000"}, "scopeSelector": {"matchExpressions": [scope]}},
        }
        return Explanation(cause, fix, patches=(patch(fix, edit(quota, to=quota)),))
    if "per PersistentVolumeClaim" in message:
        return limits.explain_claim_bounds(view, refused, message)
    if re.search(r"per (Container|Pod)", message):
        return limits.explain_bounds(view, refused)
    if "must be less than or equal to" in message and refused["kind"] == "Pod":
        return limits.explain_default_limit(view, refused)
    return None


def _class_patches(view: View, name: str, close: list[str]) -> Iterator[Patch]:
    for meant in close:
        yield patch(f"name PriorityClass {meant}", Edit(ITS_PODS, ("priorityClassName",), meant))
    ranks = (priority_of(pod) for pod in view.all("Pod") if pod["spec"].get("priorityClassName") == name)
    created = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
    yield patch(f"create PriorityClass {name}", edit(created, to=created | {"value": next(ranks, 0)}))


def _restricted(pod: Json) -> Patch:
    settings: dict[tuple[str, ...], object] = {
        ("allowPrivilegeEscalation",): False,
        ("capabilities", "drop"): ["ALL"],
        ("runAsNonRoot",): True,
        ("seccompProfile", "type"): "RuntimeDefault",
    }
    edits = (
        container_edit(pod, each["name"], "securityContext", *path, to=value)
        for each in containers_of(pod["spec"])
        for path, value in settings.items()
        if dig(each, "securityContext", *path) != value
    )
    return patch("give its containers a restricted securityContext, if their images can run so", *edits)


def _exceeded(
    view: View, refused: Json, said: Exceeded, needed: int, outdated: Sequence[Json]
) -> Explanation:
    name, requested, used, limited = said
    namespace = namespace_of(refused) or ""
    quota = view.get(Ref(namespace, "ResourceQuota", name)) or {}
    each, remark, users = f"{refused['kind']} {name_of(refused)}", "", ""
    ceilings = {name: {key: used[key] + needed * amount for key, amount in requested.items()}}
    if refused["kind"] == "Pod":
        pod, sources = with_defaults(refused, view.all("LimitRange", namespace))
        each, remark, first = "each pod", limits.source_remark(sources, requested), next(iter(requested))
        users = holders(view, charged_pods(view, quota), lambda other: charge(other).get(first), first, pod)
        if any(amount != charge(pod).get(key) for key, amount in requested.items()):
            remark += " once admission has changed it, as a MutatingAdmissionPolicy does"
            ceilings = _ceilings_needed(view, pod, needed, outdated) | ceilings
        else:
            ceilings = _ceilings_needed(view, pod, needed, outdated) or ceilings
    missing = {key: used[key] + needed * amount - limited[key] for key, amount in requested.items()}
    cause = (
        f"ResourceQuota {name}{_scope(quota)} allows {amounts(limited)}, and {amounts(used)} is in use"
        f"{f' by {users}' if users else ''}; {each} needs {amounts(requested)}{remark}. "
        f"It is short by {amounts(missing)}."
    )
    if also := [other for other in ceilings if other != name]:
        cause += f" ResourceQuota {listed(also)} is too small as well."
    raised = _raising(namespace, ceilings)
    return Explanation(cause, raised.summary.removesuffix("."), patches=(raised,))


def _raising(namespace: str, ceilings: dict[str, Amounts]) -> Patch:
    edits = (
        Edit(str(Ref(namespace, "ResourceQuota", name)), ("spec", "hard", key), format_quantity(amount, key))
        for name, hard in ceilings.items()
        for key, amount in hard.items()
    )
    return patch(
        listed(f"raise ResourceQuota {each} to {amounts(to)}" for each, to in ceilings.items()), *edits
    )


def _ceilings_needed(view: View, pod: Json, needed: int, outdated: Sequence[Json]) -> dict[str, Amounts]:
    """Admission names only the first quota that fails, and only what the very next pod exceeds."""
    if found := class_for(pod["spec"], view.all("PriorityClass")):
        pod["spec"]["priorityClassName"] = name_of(found)
    quotas = (one for one in view.all("ResourceQuota", namespace_of(pod)) if in_scope(one, pod))
    cost = {
        key: needed * amount + sum(amount - min(amount, charge(old).get(key, Fraction())) for old in outdated)
        for key, amount in charge(pod).items()
    }
    return {name_of(quota): over for quota in quotas if (over := exceeded(quota, cost))}


def _scope(quota: Json) -> str:
    scopes = list(dig(quota, "spec", "scopes") or ())
    for each in dig(quota, "spec", "scopeSelector", "matchExpressions") or ():
        scopes.append(" ".join([each["scopeName"], each["operator"], *each.get("values", ())]))
    return f" (for {listed(scopes)})" if scopes else ""


def _unstated(pod: Json, quota: str, clauses: str) -> Explanation:
    initialisers = {container["name"] for container in pod["spec"].get("initContainers") or ()}
    missing: dict[str, list[str]] = {}
    edits, added = [], []
    for clause in clauses.split("; "):
        figure, _, containers = clause.partition(" for: ")
        for name in containers.split(","):
            title = f"{'init container' if name in initialisers else 'container'} {name}"
            missing.setdefault(title, []).append(figure if "." in figure else f"requests.{figure}")
            if any(each["name"] == name for each in containers_of(pod["spec"])):
                edits.append(_stating(pod, name, *missing[title][-1].split(".", 1)))
            else:
                added.append(title)
    gaps = listed(f"{container} states no {listed(figures)}" for container, figures in missing.items())
    every = listed(figure for figures in missing.values() for figure in figures)
    cause = (
        f"ResourceQuota {quota} counts {every}, so every container must state a figure; {gaps}, "
        "and no LimitRange gives a default."
    )
    if added:
        fix = f"set {every} on {listed(missing)}, in the MutatingAdmissionPolicy that adds {listed(added)}"
        return Explanation(cause, fix)
    return Explanation(
        cause,
        f"set {every} on {listed(missing)}",
        patches=(patch(f"set {every} on {listed(missing)}, to figures that you should check", *edits),),
    )


def _stating(pod: Json, name: str, side: str, resource: str) -> Edit:
    """Its own other figure. An init container may take an app container's, which costs the pod nothing."""
    own = [each for each in containers_of(pod["spec"]) if each["name"] == name]
    models = own if own[0] in pod["spec"]["containers"] else own + pod["spec"]["containers"]
    stated = (
        dig(each, "resources", one, resource) for each in models for one in (side, "requests", "limits")
    )
    return container_edit(
        pod, name, "resources", side, resource, to=next(filter(None, stated), _USUAL.get(resource, "1Gi"))
    )


def explain_overshoot(quota: Json, before: Amounts) -> Explanation | None:
    """Usage that rose past the ceiling, which a race in the quota controller can allow."""
    hard, used = (parse_amounts(dig(quota, "status", key)) for key in ("hard", "used"))
    for name, ceiling in hard.items():
        if name in before and used.get(name, 0) > max(ceiling, before[name]):
            return Explanation(
                f"Usage of {name} rose to {format_quantity(used[name], name)}, past the ceiling of "
                f"{format_quantity(ceiling, name)}: the quota controller overwrote a charge with "
                "a stale count.",
                f"raise ResourceQuota {name_of(quota)} to {amounts({name: used[name]})}; "
                "those pods are normally refused",
                patches=(_raising(namespace_of(quota) or "", {name_of(quota): {name: used[name]}}),),
            )
    return None
