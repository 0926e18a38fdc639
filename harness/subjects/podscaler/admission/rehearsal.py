"""A rehearsal of a job takes the identity of the job that it rehearses (PS-11)."""

import re

import orjson
import yaml

from harness.subjects.podscaler.admission.pod import Pod, member
from harness.subjects.podscaler.identity import PROW_BRANCH, PROW_CONTEXT, PROW_ORG, PROW_REPO

REHEARSAL = "ci.openshift.io/rehearse"

_LABELS = {"org": PROW_ORG, "repo": PROW_REPO, "branch": PROW_BRANCH}
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?")
# The base loaders leave scalars as text, so that the branch 4.10 does not become 4.1.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_LONGEST_CONFIG = 256 * 2**10  # Linux refuses a variable of half this length
_DEEPEST_CONFIG = 100


def rehearsed_labels(pod: Pod) -> dict[str, str]:
    """The labels to overwrite. Raises ValueError if the pod does not say what it rehearses."""
    test = next((container for container in pod.containers if container.name == "test"), None)
    if test is None:
        raise ValueError("it has no container named test")
    variables = {member(v, "name", str): member(v, "value", str) for v in member(test.spec, "env", list)}
    if not variables.get("CONFIG_SPEC"):
        if _runs_another_program(variables.get("ENTRYPOINT_OPTIONS", "")):
            return {}
        raise ValueError("it has no CONFIG_SPEC")
    source = member(_read_config(variables["CONFIG_SPEC"]), "zz_generated_metadata", dict)
    labels = {label: member(source, name, str) for name, label in _LABELS.items()}
    for label, value in labels.items():
        if not _LABEL_VALUE.fullmatch(value):
            raise ValueError(f"CONFIG_SPEC gives {label} a value that no label may have")
    return labels | {PROW_CONTEXT: pod.labels.get(f"{REHEARSAL}.context", "")}


def _runs_another_program(options: str) -> bool:
    try:
        arguments = member(orjson.loads(options), "args", list)
    except ValueError:
        return False
    return bool(arguments) and arguments[0] != "ci-operator"


def _read_config(text: str) -> object:
    if len(text) > _LONGEST_CONFIG:
        raise ValueError(f"CONFIG_SPEC is longer than {_LONGEST_CONFIG} characters")
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):  # the loader itself recurses in C, with no limit
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST_CONFIG:
                raise ValueError(f"CONFIG_SPEC is nested over {_DEEPEST_CONFIG} deep")
        return yaml.load(text, _LOADER)
    except (yaml.YAMLError, RecursionError):
        raise ValueError("CONFIG_SPEC is not YAML") from None  # the parser's message would quote the variable
