"""Steps that the suites of several areas share."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from harness import ApiError, gone


def round_trip(cluster, expect, manifest, change):
    """Put a namespaced kind through every verb. `change` is a valid edit of its spec."""
    api, kind, label = cluster.api, manifest["kind"], f"round-trip={cluster.unique('verbs')}"
    manifest["metadata"]["labels"] = {"round-trip": cluster.unique("verbs")}
    namespaces = [cluster.namespace("here"), cluster.namespace("there")]
    with expect.accepted():
        first, second = (namespace.create(manifest) for namespace in namespaces)
        expect.equal("the spec read back", api.refresh(first)["spec"], first["spec"])

        patched = api.patch(first, {"spec": change})
        expect.equal("the patched fields", {key: patched["spec"][key] for key in change}, change)

        unconditional = {key: first["metadata"][key] for key in ("name", "namespace", "labels")}
        restored = expect.retrying(
            "the update meets no newer write", lambda: _update(api, {**first, "metadata": unconditional})
        )
        expect.equal("the updated spec", restored["spec"], first["spec"])

        listed = sorted(one["metadata"]["namespace"] for one in api.list(kind, labels=label))
        expect.equal("the namespaces listed by label", listed, sorted(one.name for one in namespaces))

        api.delete(first)
        api.delete_all(kind, namespaces[1].name, labels=label)
    expect.eventually(gone(first) & gone(second))


def write_status(api, expect, obj, status):
    """Update `/status`, which a controller is writing too."""
    return expect.retrying(
        "the status update meets no newer write", lambda: _update(api, obj | {"status": status}, "status")
    )


def all_at_once(action, subjects):
    """Call `action` on each subject at the same moment. Gives each refusal, or None for a success."""
    barrier = Barrier(len(subjects))

    def attempt(subject):
        barrier.wait()
        try:
            action(subject)
        except ApiError as refusal:
            if refusal.missing_permission:
                raise
            return refusal
        return None

    with ThreadPoolExecutor(len(subjects)) as pool:
        return list(pool.map(attempt, subjects))


def _update(api, obj, subresource=None):
    version = {"resourceVersion": api.refresh(obj)["metadata"]["resourceVersion"]}
    try:
        return api.replace(obj | {"metadata": obj["metadata"] | version}, subresource=subresource)
    except ApiError as error:
        assert error.status != 409, error
        raise
