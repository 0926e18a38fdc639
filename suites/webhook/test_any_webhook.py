"""What must hold of any webhook that rewrites requests. Pods are admitted as dry runs, or not at all."""

import copy

import pytest

from harness import ApiError, Inconclusive, Unsupported, behaviour, limit_range, quota
from suites.failures import mismatch
from suites.objects import dig, requested

from .pods import amounts, changed_requests, differences, figures, holders, in_words, quantity, with_limits

pytestmark = pytest.mark.conformance

RESOURCES = ("memory", "cpu")
UNKNOWN = "fieldOfALaterKubernetes"
CEILING = "team-ceiling"
NOT_RAISED = "the webhook raises no request of this sample, so it meets no ceiling"


@behaviour("WH-1")
def test_a_second_admission_changes_nothing_more(subject, expect):
    with expect.accepted():
        again = subject.webhook.review(subject.rewritten)

    if changes := differences(subject.rewritten["spec"], again["spec"]):
        raise mismatch("a pod that it has rewritten is left as it is", "; ".join(changes))


def parts(pod):
    found = {"metadata": pod["metadata"], "spec": pod["spec"]}
    for name, holder in holders(pod).items():
        if holder is not pod["spec"]:
            found |= {f"container {name}": holder, f"the resources of {name}": holder.get("resources", {})}
    return found


@behaviour("WH-2")
def test_fields_that_the_webhook_does_not_know_are_kept(subject, expect):
    pod = copy.deepcopy(subject.pod)
    for part in parts(pod).values():
        part[UNKNOWN] = {"kept": True}

    with expect.accepted():
        answer = subject.webhook.review(pod)

    if lost := [name for name in parts(pod) if dig(parts(answer), name, UNKNOWN) != {"kept": True}]:
        raise mismatch("every unknown field is kept", f"it is dropped from {', '.join(lost)}")
    if not changed_requests(pod, answer):
        raise Inconclusive("the webhook does not rewrite a pod that has unknown fields")


@behaviour("WH-3")
def test_no_request_ends_above_its_limit(subject, expect):
    """No request ends above its limit, whether that is the old request, the new one, or between them."""
    asked, given = figures(subject.pod), figures(subject.rewritten)
    places = [place for place in asked | given if place[1] in RESOURCES]
    pods = [subject.pod]
    for share in (0, 1, 2):
        limits = {
            at: asked.get(at, 0) + max(given.get(at, 0) - asked.get(at, 0), 0) * share / 2 for at in places
        }
        pods.append(with_limits(subject.pod, {at: limit for at, limit in limits.items() if limit}))

    for pod in pods:
        with expect.accepted():
            try:
                answer = subject.webhook.review(pod)
            except ApiError as error:
                if "denied the request" in error.message:
                    continue
                raise
        for place, limit in figures(answer, "limits").items():
            if figures(answer).get(place, 0) > limit:
                saw = f"{in_words(answer, [place])} over the limit {amounts(answer, 'limits')[place]}"
                raise mismatch("no request is above its limit", saw)


def require_fit_or_reason(subject, pod, ceiling, *, fits, reason):
    """Admission's caches may not have the new object yet. A webhook's own refusal must name it."""

    def check():
        try:
            admitted = subject.admit(pod)
        except ApiError as error:
            by_the_webhook = "denied the request" in error.message and CEILING in error.message
            if reason in error.message or by_the_webhook:
                return
            raise AssertionError(error) from None
        if not fits(admitted):
            raise AssertionError(f"it is admitted with {in_words(admitted, figures(admitted))}")
        subject.require_own_work(pod, admitted)

    subject.expect.retrying(f"the pod fits {ceiling}, or is refused in its name", check)


def raised(subject, measure):
    """Each resource that grows by this measure, with a ceiling between what was asked and what was given."""
    pairs = {name: (measure(subject.pod, name), measure(subject.rewritten, name)) for name in RESOURCES}
    return {name: (asked + given) / 2 for name, (asked, given) in pairs.items() if given > asked}


@behaviour("WH-4")
def test_a_request_raised_past_a_quota_is_fitted_to_it_or_refused_in_its_name(subject):
    """A request raised past a quota is made to fit, or the refusal names the quota."""
    containers, given = holders(subject.rewritten).keys() - {"the pod"}, figures(subject.rewritten)
    ceilings = raised(subject, requested).items()
    # A quota refuses any pod with a container that does not request its resource.
    usable = [(name, most) for name, most in ceilings if all((one, name) in given for one in containers)]
    if not usable:
        raise Unsupported(f"{NOT_RAISED}, or a container of it has no request" if ceilings else NOT_RAISED)
    resource, most = usable[0]
    hard = quantity(most, resource)
    subject.namespace.start(quota(CEILING, {f"requests.{resource}": hard}))

    require_fit_or_reason(
        subject,
        subject.pod,
        f"the quota of {hard} {resource}",
        fits=lambda pod: requested(pod, resource) <= most,
        reason=f"exceeded quota: {CEILING}",
    )


def largest(pod, resource, side="requests"):
    found = figures(pod, side).items()
    return max((figure for at, figure in found if at[1] == resource and at[0] != "the pod"), default=0)


@behaviour("WH-5")
def test_a_request_raised_past_a_limit_range_is_fitted_to_it_or_refused_in_its_name(subject):
    """A request raised past a limit range's maximum is made to fit, or the refusal names the maximum."""
    if not (ceilings := raised(subject, largest)):
        raise Unsupported(NOT_RAISED)
    resource, most = next(iter(ceilings.items()))
    maximum = quantity(most, resource)
    subject.namespace.start(limit_range(CEILING, maximum={resource: maximum}))
    # The limits that the range would give them.
    containers = holders(subject.pod).keys() - {"the pod"}

    require_fit_or_reason(
        subject,
        with_limits(subject.pod, {(name, resource): most for name in containers}),
        f"the maximum of {maximum} {resource}",
        fits=lambda pod: max(largest(pod, resource), largest(pod, resource, "limits")) <= most,
        reason=f"maximum {resource} usage per Container",
    )


@behaviour("WH-6")
def test_an_outage_behaves_as_the_failure_policy_says(subject, expect):
    """In an outage, pods are refused under `failurePolicy: Fail`, and admitted unchanged under `Ignore`."""
    policies = {hook["failurePolicy"] for hook in subject.webhook.asked_about(subject.pod)}
    places = changed_requests(subject.pod, subject.rewritten)

    with subject.webhook.stopped():
        if "Fail" in policies:
            with expect.refused(500, "failed calling webhook"):
                subject.admit(subject.pod)
        else:
            with expect.accepted():
                admitted = subject.admit(subject.pod)
            if not changed_requests(subject.rewritten, admitted):
                raise Inconclusive(f"something else gives {in_words(admitted, places)} during the outage")


@behaviour("WH-7")
def test_the_webhook_does_not_lock_out_its_own_pods(subject):
    """Once every replica has gone, the webhook lets its own pods back in."""
    if not any(one["spec"].get("replicas", 1) for one in subject.webhook.workloads()):
        raise Unsupported("no workload with replicas is behind the webhook's Service")

    with subject.webhook.stopped() as outage:
        pass

    if outage.lockout:
        way_out = (
            "fix       exempt its namespace with a namespaceSelector, or its pods with an objectSelector"
        )
        raise mismatch("its own pods come back", outage.lockout, [way_out])
