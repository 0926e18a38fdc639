"""Asking an API server or a Prometheus for JSON."""

from __future__ import annotations

import os
import ssl
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import orjson

from harness.errors import HarnessError

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class Remote:
    address: str
    tls: ssl.SSLContext | bool = True
    authorization: Callable[[], str | None] = lambda: None  # asked each time, since tokens rotate

    async def get(
        self, session: aiohttp.ClientSession, path: str, query: Mapping[str, str | float] | None = None
    ) -> Any:
        """Raises OSError."""
        authorization = self.authorization()
        headers = {"Authorization": authorization} if authorization else {}
        url = self.address.rstrip("/") + path
        try:
            async with session.get(
                url, params=query, headers=headers, ssl=self.tls, allow_redirects=False
            ) as response:
                body = await response.read()
            if response.status != 200:
                raise OSError(f"{path} answered {response.status}: {body[:200].decode(errors='replace')}")
            return orjson.loads(body)
        except (aiohttp.ClientError, ValueError) as error:
            raise OSError(f"{path}: {error}") from error


def own_cluster() -> Remote | None:
    """The cluster that KUBECONFIG names, or else the one that runs this pod. Never ~/.kube/config."""
    if kubeconfig := os.environ.get("KUBECONFIG"):
        return _context(kubeconfig, None)
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    if not host or not (_SERVICE_ACCOUNT / "token").exists():
        return None
    return Remote(
        f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        ssl.create_default_context(cafile=_SERVICE_ACCOUNT / "ca.crt"),
        lambda: "Bearer " + (_SERVICE_ACCOUNT / "token").read_text().strip(),
    )


def clusters_in(kubeconfig: str) -> Iterator[tuple[str, Remote]]:
    """Each context of a kubeconfig, by name."""
    from kubernetes import config

    try:
        contexts, _ = config.list_kube_config_contexts(kubeconfig)
    except Exception as error:
        raise _unusable(kubeconfig, error) from None
    for context in contexts:
        yield context["name"], _context(kubeconfig, context["name"])


def _context(kubeconfig: str, context: str | None) -> Remote:
    # Slow to import, and left out of the image: a pod has no use for it.
    from kubernetes import client, config

    settings = client.Configuration()
    try:
        config.load_kube_config(kubeconfig, context, settings, persist_config=False)
        tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        if settings.cert_file:
            tls.load_cert_chain(settings.cert_file, settings.key_file)
    except Exception as error:
        raise _unusable(kubeconfig, error) from None
    if not settings.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return Remote(settings.host, tls, lambda: settings.auth_settings().get("BearerToken", {}).get("value"))


def _unusable(kubeconfig: str, error: Exception) -> HarnessError:
    # The library's messages can quote the file, credentials and all.
    problem = type(error).__name__ if Path(kubeconfig).exists() else "no such file"
    return HarnessError(f"the kubeconfig {kubeconfig} cannot be used: {problem}")
