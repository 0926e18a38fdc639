"""The options that point the webhook suite at an installation."""

import pytest

from harness.bundled import SUITES
from harness.plugin._spellings import adder, options
from harness.plugin._subjects import record_subject

_NEEDS = {
    "image": "manifests",
    "command": "manifests",
    "tls_files": "manifests",
    "manifests": "sample",
    "name": "sample",
}
_EXCLUDES = {"name": "manifests", "command": "image"}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = adder(parser)
    add("--webhook-sample", metavar="FILE", help="a pod or workload whose requests the webhook rewrites")
    add("--webhook-manifests", metavar="FILE|DIR", help="install this webhook: files, a chart or an overlay")
    add(
        "--webhook-image",
        metavar="IMAGE|ARCHIVE",
        action="append",
        help="load this image for those manifests; may be repeated",
    )
    add(
        "--webhook-command",
        metavar="COMMAND",
        help="run this program in place of their pods, with {port} and {certs} filled in",
    )
    add(
        "--webhook-tls-files",
        metavar="CERT,KEY,CA",
        type=lambda text: text.split(","),
        help="the names under which it expects its certificates (default: tls.crt,tls.key,ca.crt)",
    )
    add("--webhook-name", metavar="NAME", help="test the cluster's MutatingWebhookConfiguration of this name")


def pytest_configure(config: pytest.Config) -> None:
    values = vars(options(config))
    given = {name for name in (*_NEEDS, "sample") if values[f"webhook_{name}"] is not None}
    for name in sorted(given):
        option = f"--webhook-{name.replace('_', '-')}"
        if not values[f"webhook_{name}"]:  # an unset variable must not lead to the bundled webhook
            raise pytest.UsageError(f"{option} is empty")
        if name in _NEEDS and _NEEDS[name] not in given:
            raise pytest.UsageError(f"{option} needs --webhook-{_NEEDS[name]}")
        if _EXCLUDES.get(name) in given:
            raise pytest.UsageError(f"{option} cannot be used with --webhook-{_EXCLUDES[name]}")
    if given == {"sample"}:
        raise pytest.UsageError("--webhook-sample needs --webhook-manifests or --webhook-name")
    for name in sorted(given & {"sample", "manifests"}):
        if not (config.invocation_params.dir / values[f"webhook_{name}"]).exists():
            raise pytest.UsageError(f"--webhook-{name}: there is no {values[f'webhook_{name}']}")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.path.parent == SUITES / "webhook":
        named = options(item.config).webhook_name or options(item.config).webhook_manifests
        target = named or "a bundled webhook; name yours with --webhook-manifests or --webhook-name"
        record_subject(item, "Webhook", target, stand_in=not named)
