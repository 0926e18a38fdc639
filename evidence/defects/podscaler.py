from dataclasses import dataclass
from functools import partial

from evidence.defect import Defect, Kind, Trial
from evidence.edits import edited, edited_webhook
from evidence.proxy import sent
from evidence.webhook import DEFECT_AT_START
from harness.kube import Json
from harness.kube.objects import dig


def _webhook(function: str, old: str, new: str) -> edited:
    return edited_webhook(f"podscaler.{function}", old, new)


def _sizing(step: str, old: str, new: str) -> edited:
    return _webhook(f"admission.sizing:Sizing.{step}", old, new)


_key = partial(_webhook, "identity:key_of")
_workload = partial(_webhook, "identity:workload_of")
_NO_HISTORY_FOUND = "cpu=2496m, memory=2437500Ki saw requests cpu=1, memory=1Gi"


@dataclass(frozen=True)
class _registered:
    """The webhook's configuration has these fields."""

    change: Json
    kind = Kind.SUBJECT

    def apply(self, trial: Trial) -> None:
        installation = trial.fixture("scaler").installation
        api, webhooks = installation.cluster.api, installation.webhook["webhooks"]
        trial.undo.callback(api.patch, installation.webhook, {"webhooks": webhooks})
        api.patch(installation.webhook, {"webhooks": [one | self.change for one in webhooks]})


@dataclass(frozen=True)
class _from_the_start:
    """Replicas that are given this flag have the defect before they review a pod."""

    flag: str
    kind = Kind.SUBJECT

    def apply(self, trial: Trial) -> None:
        def with_variable(deployment: Json) -> Json | None:
            (container,) = dig(deployment, "spec", "template", "spec", "containers") or [{"args": []}]
            container = container | {"env": [{"name": DEFECT_AT_START, "value": trial.defect.name}]}
            change = {"spec": {"template": {"spec": {"containers": [container]}}}}
            return change if self.flag in container["args"] else None

        sent("PATCH deployments", with_variable).apply(trial)


def _recorded(behaviour: str, does: str, edit: edited, case: str, fails: str) -> Defect:
    return Defect(behaviour, does, edit, fails=fails, test=f"[{case}]")


DEFECTS = [
    Defect(
        "PS-1",
        "every namespace is scaled",
        _registered({"namespaceSelector": {}}),
        fails="the pod outside has ... saw requests cpu=2496m",
        test="labelled_namespace",
    ),
    Defect(
        "PS-2",
        "an outage keeps pods out",
        _registered({"failurePolicy": "Fail"}),
        fails="the request is accepted saw 500 ... failed calling webhook",
    ),
    Defect(
        "PS-3",
        "there is one replica",
        edited("podscaler.deploy.manifests:deployment", '"replicas": REPLICAS', '"replicas": 1'),
        fails="readiness is [True, True] saw [True]",
    ),
    Defect(
        "PS-4",
        "metrics are on another port",
        edited("podscaler.deploy.manifests:deployment", ", *flags]", ', *flags, "--metrics-port=9091"]'),
        fails="the request is accepted saw 503",
    ),
    Defect(
        "PS-5",
        "the patch caps a request for storage too",
        _webhook(
            "admission.pod:Container.operations",
            "if added:",
            'yield _add(f"{self._path}/resources/requests/ephemeral-storage", "20Gi")\n        if added:',
        ),
        fails="ephemeral-storage=900Gi ... saw requests cpu=2496m, ephemeral-storage=20Gi",
    ),
    Defect(
        "PS-6",
        "the webhook knows no nodes",
        _webhook("admission.scaler:Scaler._resize", "self.surroundings.smallest_nodes", "{}"),
        fails="big has requests cpu=750m saw requests cpu=899m",
    ),
    Defect(
        "PS-7",
        "only one spelling opts out",
        _webhook(
            "admission.scaler:_wants_scaling",
            'goflags.boolean(pod.annotations.get(OPT_OUT, "true"))',
            'pod.annotations.get(OPT_OUT) != "false"',
        ),
        fails="hungry has requests cpu=1, memory=1Gi saw requests cpu=2496m",
        test="every_spelling",
    ),
    _recorded(
        "PS-8",
        "an unreadable opt-out counts as false",
        _webhook("admission.scaler:_wants_scaling", "raise Denied(", "return False\n        raise Denied("),
        "opt-out-invalid",
        "refusal 500 ... was accepted",
    ),
    _recorded(
        "PS-10",
        "nothing is inherited from a Build",
        _webhook("admission.scaler:Scaler._take_build_labels", "if name in labels", "if name in ()"),
        "build-labels",
        _NO_HISTORY_FOUND,
    ),
    _recorded(
        "PS-11",
        "a rehearsal keeps its own identity",
        _webhook("admission.rehearsal:rehearsed_labels", "return labels |", "return {} and labels |"),
        "rehearsal",
        _NO_HISTORY_FOUND,
    ),
    Defect(
        "PS-12",
        "the variant is no part of the key",
        _key('label(VARIANT, "")', '""'),
        fails="hungry has requests cpu=1, memory=1Gi saw requests cpu=2496m",
        test="[variant]",
    ),
    _recorded(
        "PS-13",
        "a release's target is part of the key",
        _key(" or RELEASE in labels", ""),
        "key-release",
        _NO_HISTORY_FOUND,
    ),
    _recorded(
        "PS-14",
        "a job's whole name is its target",
        _webhook("identity:_target_in_job_name", "job.removeprefix(prefix)", "job"),
        "key-synthetic-target",
        _NO_HISTORY_FOUND,
    ),
    _recorded(
        "PS-15",
        "a Prow job's type is step",
        _workload('Workload("prowjob"', 'Workload("step"'),
        "key-prowjob",
        "the workloads named is [('prowjob', ... saw [('step',",
    ),
    _recorded(
        "PS-16",
        "a workload's name leaves the container out",
        _workload('f"{pod}-{container}"', "pod"),
        "ten-x",
        "the workloads named is ... -test')] saw [('step', 'unit-run",
    ),
    Defect(
        "PS-17",
        "a sample is half the working set",
        edited(
            "podscaler.producer.queries:usage_query", "(_SAMPLES[resource])", '(_SAMPLES[resource] + " / 2")'
        ),
        fails="expected ... after a use of",
        test="the_next_pod",
    ),
    Defect(
        "PS-18",
        "steps are filed with the other pods too",
        edited(
            "podscaler.producer.queries:usage_query",
            "[_SELECTORS[family]]",
            '[_BY_CI if family == "pods" else _SELECTORS[family]]',
        ),
        fails="the families that have the step ... saw ['pods', 'steps']",
    ),
    Defect(
        "PS-22",
        "the producer writes its files under other names",
        edited(
            "podscaler.producer.cycle:Cycle._update_usage",
            "= usage_path(family, resource),",
            '= f"{family}/{resource}.json",',
        ),
        fails="expected ... after a use of ... saw 20Mi",
    ),
    _recorded(
        "PS-23",
        "a bin is twice as wide",
        _webhook("cache.histogram:Histogram.quantile", "* bin_.width", "* 2 * bin_.width"),
        "quantile-spread",
        "saw requests cpu=1624m",
    ),
    _recorded(
        "PS-25",
        "nine samples are enough for a p80",
        _webhook("cache.histogram:Histogram.baseline", ">= _FEWEST_SAMPLES_FOR_P80", ">= 9"),
        "sparse-9-vs-10",
        "saw requests cpu=1308m",
    ),
    Defect(
        "PS-26",
        "a run above the ceiling is kept",
        _webhook("cache.usage:_is_credible", " <= _HIGHEST_CREDIBLE[resource]", ""),
        fails="corrupt has requests memory=189600000 saw",
    ),
    Defect(
        "PS-28",
        "one unreadable file costs all history",
        _webhook(
            "admission.history:History.recommendations",
            "return found",
            "return found if all(table.value for _, table in self._tables) else {}",
        ),
        fails="saw requests cpu=1, memory=1Gi",
    ),
    _recorded(
        "PS-29",
        "the recommended request is the median",
        _webhook("cache.recommendation:recommend", "histogram.baseline", "histogram.quantile(0.5)"),
        "increase",
        "saw requests cpu=2460m",
    ),
    _recorded(
        "PS-30",
        "the recommended limit is not held to ten times the request",
        _webhook("cache.recommendation:recommend", " _HIGHEST_LIMIT_PER_REQUEST * request,", ""),
        "peak-cap",
        "saw ... limits cpu=9720m",
    ),
    _recorded(
        "PS-31",
        "of measured and ordinary runs the smaller wins",
        _webhook("cache.recommendation:larger", "max(one.request", "min(one.request"),
        "measured-max",
        "saw requests cpu=1296m",
    ),
    _recorded(
        "PS-32",
        "an authoritative field may stay over ten times its recommendation",
        _sizing("_clean_up", "if field in self.policy.authoritative and", "if False and"),
        "decrease-clamp-bypass",
        "saw requests cpu=8, memory=16Gi",
    ),
    _recorded(
        "PS-33",
        "a field grows more than tenfold",
        _sizing("_increase", "min(_LARGEST_RATIO * current,", "min(wanted,"),
        "ten-x",
        "cpu=1, memory=1000Mi saw requests cpu=2496m",
    ),
    _recorded(
        "PS-34",
        "a field that is zero is filled in",
        _sizing(
            "apply",
            "if self.recommended:",
            "amounts |= {one: 1 for one in amounts if not amounts[one]}\n        if self.recommended:",
        ),
        "increase-unset",
        "saw requests cpu=1m",
    ),
    _recorded(
        "PS-35",
        "a memory limit is not raised to twice the request",
        _sizing("_widen_memory_limit", "2 * amounts", "amounts"),
        "increase-limits-flag-on",
        "saw ... limits memory=2520M",
    ),
    _recorded(
        "PS-36",
        "every level counts as one",
        _sizing("_escalate", "factor**level", "factor"),
        "escalation",
        "saw requests cpu=609m, memory=3Gi",
    ),
    _recorded(
        "PS-37",
        "a decrease has no bound",
        _sizing("_decrease", "if reduction > bound else", "if False else"),
        "decrease-bounded",
        "saw requests cpu=609m",
    ),
    _recorded(
        "PS-38",
        "a measured pod shrinks",
        _sizing("_may_decrease", "self.measured", "False"),
        "measured-no-decrease",
        "saw requests cpu=913m",
    ),
    _recorded(
        "PS-39",
        "the skip list of types is ignored",
        _sizing("_may_decrease", "self.policy.skipped_types[field.side]", "()"),
        "skip-type",
        "saw ... limits cpu=609m",
    ),
    _recorded(
        "PS-40",
        "the CPU limit is kept",
        _sizing("_drop_cpu_limit", ".pop(", ".get("),
        "increase-limits-flag-on",
        "saw ... limits cpu=",
    ),
    _recorded(
        "PS-41",
        "in Guaranteed mode a request does not go up to its limit",
        _sizing("_fit", "self.policy.guarantees_qos or ", ""),
        "guaranteed-qos",
        "saw requests cpu=2496m",
    ),
    _recorded(
        "PS-42",
        "with no history there is no cap",
        _sizing("apply", "min(amounts[field], self.policy.caps[field.resource])", "amounts[field]"),
        "no-history-cap-floor",
        "saw requests cpu=16, memory=32Gi",
    ),
    Defect(
        "PS-43",
        "half of all pods are measured",
        _webhook("admission.measured:choose", "random.random() * 100", "random.random() * 20"),
        fails="of 150 pods were measured",
        test="drawn",
    ),
    _recorded(
        "PS-44",
        "a measured pod may share a node",
        _webhook("admission.measured:boost", "pod.add_anti_affinity(_AWAY_FROM_UNMEASURED)", ""),
        "farm-measured",
        "affinity is ... saw None",
    ),
    _recorded(
        "PS-45",
        "init containers are boosted too",
        _webhook("admission.measured:boost", "in pod.containers", "in pod.all_containers"),
        "measured-no-decrease",
        "setup has ... saw requests cpu=1500m",
    ),
    Defect(
        "PS-46",
        "the ceiling leaves nothing for the system",
        _webhook("admission.measured:boost", " - policy.reserved_cores", ""),
        fails="big has requests cpu=750m saw requests cpu=899m",
    ),
    Defect(
        "PS-47",
        "eight cores are not enough for the class",
        _webhook("admission.scaler:Scaler._resize", ">= policy.high", "> policy.high"),
        fails="the priority is 1000000000 saw 0",
        test="[8-",
    ),
    Defect(
        "PS-48",
        "a level rises by two",
        edited("podscaler.producer.escalating:escalated", "0) + 1", "0) + 2"),
        fails="the escalations ... saw ... 'memory_level': 2",
    ),
    Defect(
        "PS-49",
        "a report gives the amount at which the field stopped",
        _sizing("_increase", "spelled(field.resource, wanted)", "spelled(field.resource, target)"),
        fails="the reports is ... saw",
    ),
    Defect(
        "PS-50",
        "an admission is not counted",
        _webhook("admission.server:AdmissionHandler._count", "self._requests.inc()", "pass"),
        fails="the count of admissions did not rise",
    ),
    Defect(
        "PS-62",
        "a stop at tenfold is not counted",
        _webhook("admission.reports:Reporter._count", ".inc()", ""),
        fails="the count of stops is 1 saw 0",
    ),
    _recorded(
        "PS-51",
        "a dry run is logged as applied",
        _sizing("_decrease", "'applied' if applied else 'dry_run'", "'applied'"),
        "farm-dry-run",
        "the events logged ... saw ['authoritative_decrease_applied'",
    ),
    _recorded(
        "PS-53",
        "the old bound covers the request too",
        _sizing("_decrease", "max_reduction[field]", 'max_reduction[Field("limits", field.resource)]'),
        "deprecated-aliases",
        "saw requests cpu=3,",
    ),
    Defect(
        "PS-54",
        "an unknown flag exits with 1",
        _webhook("command:main", "return 2", "return 1"),
        _from_the_start("--authoritative-cpu-dry-run=true"),
        fails="its exit status is 2 saw 1",
        test="removed_flag",
    ),
]
