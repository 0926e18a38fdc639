"""From a kubeconfig to connections that reach what kubectl reaches. The `kubernetes` client reads it."""

import math
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies

import urllib3

from harness.errors import HarnessError
from harness.kube.objects import dig

_CONNECTIONS = 32
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


@dataclass(frozen=True, repr=False)
class Access:
    """One context's server and credentials, as they were when the file was read."""

    context: str
    server: str
    pool: urllib3.PoolManager
    certificate_expiry: float  # of one from a plugin; the client renews only tokens
    _configuration: Any

    def headers(self) -> dict[str, str]:
        return {each["key"]: each["value"] for each in self._configuration.auth_settings().values()}


def read_access(kubeconfig: Path, context: str | None) -> Access:
    # Imported here because it takes a third of a second, which commands with no cluster need not pay.
    import yaml
    from kubernetes import client, config

    if not kubeconfig.is_file():
        raise HarnessError(f"the kubeconfig {kubeconfig} does not exist")
    try:
        document = config.kube_config.KubeConfigMerger(str(kubeconfig)).config
        names = [entry["name"] for entry in (document.value.get("contexts") or [] if document else [])]
        if context is not None and context not in names:
            raise HarnessError(
                f"{kubeconfig} has no context {context!r}; it has: {', '.join(names) or 'none'}"
            )
        # The client copies keys to files. In our own cluster's home, they go with it even after a kill.
        home = str(kubeconfig.absolute().parent) if kubeconfig.with_name("owner.lock").exists() else None
        loader = config.kube_config.KubeConfigLoader(
            document, active_context=context, config_base_path=None, temp_file_path=home
        )
        user = loader._user.value if loader._user else {}
        if dig(user, "auth-provider", "name") == "gcp":  # it would look for credentials at a metadata address
            raise HarnessError(f"{kubeconfig} uses the retired gcp auth-provider; use gke-gcloud-auth-plugin")
        configuration = client.Configuration()
        loader.load_and_set(configuration)
        _choose_proxy(configuration, loader._cluster.safe_get("proxy-url"))
        pool = _pool(configuration)
    except yaml.YAMLError as error:  # its text would quote the file, which holds credentials
        mark = getattr(error, "problem_mark", None)
        raise HarnessError(
            f"{kubeconfig} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}"
        ) from None
    except config.ConfigException as error:
        raise HarnessError(f"cannot use the kubeconfig {kubeconfig}: {error}") from None
    except ssl.SSLError as error:
        raise HarnessError(f"a certificate or key of {kubeconfig} is not usable: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError, OSError) as error:
        raise HarnessError(f"{kubeconfig} is not a usable kubeconfig ({type(error).__name__})") from None
    if "exec" in user and not (configuration.api_key or configuration.cert_file):
        command = dig(user, "exec", "command")
        raise HarnessError(
            f"the credential plugin {command!r} of {kubeconfig} gave no credentials; log in again"
        )
    expiry = None if configuration.api_key else getattr(loader, "expiry", None)
    name = loader.current_context["name"]
    return Access(name, configuration.host, pool, expiry.timestamp() if expiry else math.inf, configuration)


def _choose_proxy(configuration: Any, named: str | None) -> None:
    """Like kubectl: the cluster's own proxy always, and else the environment's, but never for loopback."""
    server = urllib3.util.parse_url(configuration.host)
    address = named or (None if server.host in _LOOPBACK else getproxies().get(server.scheme or "https"))
    configuration.proxy = None
    if named:
        configuration.no_proxy = ""
    if not address:
        return
    proxy = urllib3.util.parse_url(address)
    # With `socks5h` the proxy looks the server's name up, as it does for kubectl.
    proxy = proxy._replace(scheme="socks5h" if proxy.scheme == "socks5" else proxy.scheme or "http")
    if proxy.auth and proxy.scheme in ("http", "https"):
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth))
        proxy = proxy._replace(auth=None)
    configuration.proxy = proxy.url


def _pool(configuration: Any) -> urllib3.PoolManager:
    from kubernetes.client.rest import RESTClientObject

    tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    # The default from Python 3.13 refuses the authorities of long-lived EKS and GKE clusters.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.check_hostname = configuration.verify_ssl
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    configuration.connection_pool_maxsize = _CONNECTIONS
    pool: urllib3.PoolManager = RESTClientObject(configuration).pool_manager
    # Or urllib3 would load the files again for each connection, into a context that threads share.
    pool.connection_pool_kw.update(ssl_context=tls, ca_certs=None, cert_file=None, key_file=None)
    return pool
