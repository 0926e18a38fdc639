"""From what was seen to what is said, on made-up moments."""

import base64
import json
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.kube.objects import Ref
from harness.rehearse.findings import Report
from harness.rehearse.live.secrets import MASK, Censor
from harness.rehearse.live.summary import Played, sum_up, traffic_doubt
from harness.rehearse.live.traffic import Stream
from harness.rehearse.live.view import Happening, What
from harness.rehearse.live_options import parse_target

READY, STOPPING, CRASHED, UNREADY = What.READY, What.STOPPING, What.CRASHED, What.UNREADY
WEB = parse_target("shop/web:80")
PROBED = {"readinessProbe": {"tcpSocket": {"port": 80}}}
CAREFUL = PROBED | {"lifecycle": {"preStop": {"sleep": {"seconds": 1}}}}


def judged(moments, lost=(), *, container=PROBED, rates=None, cut=None, lasting=(), took=0.5, end=120):
    """web-a and web-b are Ready from the start. The steps begin at 100 and 110, and the load has an `end`."""

    def happening(at, what, name):
        app = name.partition("-")[0]
        metadata = {"name": name, "uid": name, "namespace": "shop", "labels": {"app": app}}
        spec = {
            "nodeName": name[-1],
            "terminationGracePeriodSeconds": 30,
            "containers": [{"name": "main", **container}],
        }
        return Happening(at, what, {"metadata": metadata, "spec": spec}, Ref("shop", "Deployment", app))

    def second(at):
        errors = [{"at": t, "took": took, "error": "reset"} for t in lost if at <= t < at + 1]
        requests = (rates or {}).get(at, 20)
        return {
            "from": at,
            "until": at + 1,
            "requests": requests,
            "failures": 3 * len(errors),
            "errors": errors,
        }

    stream = Stream(WEB, 20, selector={"app": "web"}, since=98, lasting=list(lasting))
    view = SimpleNamespace(
        happenings=[happening(*each) for each in [(0, READY, "web-a"), (0, READY, "web-b"), *moments]],
        gone_at={name: at + 1 for at, what, name in moments if what is STOPPING},
        cut_at=cut or {},
        specs={},
        seconds={str(stream): [second(at) for at in range(95, end)]},
    )
    steps, report = [Played("one", 100, 110, whole=True), Played("two", 110, whole=True)], Report()
    return list(sum_up(view, steps, [stream], report)), report


@pytest.mark.parametrize(
    ("moments", "options", "words", "harm"),
    [
        ([(102, STOPPING, "web-a")], {}, "0.2s after web-a began to stop. A pod is told", True),
        ([(102, STOPPING, "web-a")], {"container": CAREFUL}, "in spite of its preStop hook", True),
        ([(102, READY, "web-c")], {"container": {}}, "With no readiness probe", True),
        ([(102, READY, "web-c")], {}, "only once it can serve", True),
        ([(101, STOPPING, "web-a"), (102, STOPPING, "web-b")], {}, "left the Service with no pod", True),
        ([(103, CRASHED, "web-a")], {}, "0.8s before web-a was seen to have crashed", True),
        ([(102, STOPPING, "db-a")], {}, "after db-a began to stop", True),
        ([], {}, "No pod started or stopped", True),
        ([(102, UNREADY, "web-a")], {"cut": {"a": 101}}, "when a had failed", False),
        ([(102, UNREADY, "web-a")], {"cut": {"a": 101}, "lasting": [109]}, "still failed", True),
        ([(102, UNREADY, "web-a"), (102, UNREADY, "web-b")], {"cut": {"a": 101, "b": 101}}, "no pod", True),
    ],
)
def test_a_loss_is_set_beside_its_cause(moments, options, words, harm):
    ((step, finding, harmful),), _ = judged(moments, [102.2], **options)

    assert (step, harmful) == ("one", harm)
    assert "Lost 3 of 200 requests" in finding.cause
    assert words in f"{finding.cause} {finding.fix}"


def test_a_request_belongs_to_the_step_that_lost_it_and_those_of_the_warm_up_to_none():
    found, report = judged([(110.05, STOPPING, "web-a"), (113, READY, "web-c")], [96.5, 110.1])

    assert [step for step, _, _ in found] == ["two"]
    assert report.covered == [
        "one: recovered in 0.0 s; shop/web:80/ lost 0 of 200 requests.",
        "two: recovered in 3.0 s; shop/web:80/ lost 3 of 200 requests.",
    ]
    assert report.not_covered == ["one started or stopped no pod behind shop/web:80/."]


def test_a_request_that_times_out_is_set_beside_the_stop_when_it_was_sent():
    ((step, finding, _),), _ = judged(
        [(106, STOPPING, "web-a"), (107, READY, "web-c"), (111, STOPPING, "web-b")], [111.1], took=5
    )

    assert step == "one"
    assert "5.1s after web-a began to stop" in finding.cause


def test_more_requests_lost_in_the_same_way_are_no_worse():
    few, many = (judged([(102, STOPPING, "web-a")], lost)[0][0][1] for lost in ([102.2], [102.2, 102.4]))

    assert not many.is_worse_than(few)


@pytest.mark.parametrize(
    ("pod", "rates", "doubt"),
    [
        ("web-a", {}, None),
        ("db-a", {}, "the traffic tested nothing"),
        ("web-a", dict.fromkeys(range(110, 120), 9), "during two: shop/web:80/ made 90 requests in 10.0 s"),
        ("web-a", dict.fromkeys(range(101, 105), 0), "during one: shop/web:80/ had no answer for 4.0 s"),
    ],
)
def test_when_no_loss_proves_nothing(pod, rates, doubt):
    found, report = judged([(102, STOPPING, pod)], rates=rates)

    assert not found
    assert doubt in traffic_doubt(report, [WEB]) if doubt else traffic_doubt(report, [WEB]) is None


def test_a_load_that_ends_by_itself_in_the_last_step_proves_nothing():
    """As a locustfile with a LoadTestShape does. The step then waits in vain for answers."""
    _, report = judged([(115, STOPPING, "web-a")], end=112, lasting=[150])

    assert "too little traffic during two" in traffic_doubt(report, [WEB])


def test_a_target_that_no_step_sent_to_proves_nothing():
    _, report = judged([(102, STOPPING, "web-a")])

    assert "shop/cart:80/ during any step" in traffic_doubt(report, [WEB, parse_target("shop/cart:80")])
    assert "shop/web:80/ during any step" in traffic_doubt(Report(), [WEB])  # an empty base has no sync
    assert traffic_doubt(Report(), []) is None


def test_a_service_left_with_no_pod_is_worse_than_an_abrupt_stop():
    stop = (102, STOPPING, "web-a")
    abrupt, outage = (judged(each, [102.2])[0][0][1] for each in ([stop], [(101, STOPPING, "web-b"), stop]))

    assert outage.is_worse_than(abrupt)


def censor(**fields):
    return Censor([SimpleNamespace(body=fields)])


@given(
    st.text('abcXYZ019+/"\\ é\n', min_size=4).map(str.strip).filter(lambda text: len(text) >= 4),
    st.booleans(),
)
def test_no_common_form_of_a_value_survives(value, encoded):
    packed = base64.b64encode(value.encode()).decode()
    text = (censor(data={"key": packed}) if encoded else censor(stringData={"key": value})).text

    for form in (value, packed, quote(value, safe=""), json.dumps(value)[1:-1]):
        assert text(f"<<{form}>>") == f"<<{MASK}>>"


def test_parts_are_masked_and_other_words_are_not():
    values = {"url": "postgres://app:hunter2hunter2@db", "debug": "1", "key": "a-long-password"}
    text = censor(stringData=values).text

    assert text("bad password: hunter2hunter2, try 1 of 15") == "bad [secret]: [secret], try [secret] of 15"
    assert text(base64.b64encode(b"user:a-long-password").decode()).endswith(MASK)
    assert text("nothing here") == "nothing here"
