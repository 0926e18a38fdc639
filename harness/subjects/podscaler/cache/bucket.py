"""The cache in a GCS bucket."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from harness.errors import HarnessError

try:
    from google.auth.credentials import AnonymousCredentials
    from google.cloud import storage
    from google.oauth2 import service_account
except ImportError:
    raise HarnessError("--cache-bucket needs the `gcs` extra of kube-harness") from None

_TIMEOUT = 120


class Bucket:
    def __init__(self, name: str, credentials_file: str) -> None:
        # Left to find credentials or a project for itself, the library would ask a metadata server.
        client = storage.Client(project="unused", credentials=_credentials(credentials_file))
        self._bucket = client.bucket(name)

    def revision(self, name: str) -> Hashable:
        blob = self._bucket.blob(name)
        with self._as_os_error(name):
            blob.reload(timeout=_TIMEOUT, retry=None)
        return blob.generation, blob.updated, blob.crc32c

    def read(self, name: str) -> bytes:
        with self._as_os_error(name):
            return bytes(self._bucket.blob(name).download_as_bytes(timeout=_TIMEOUT, retry=None))

    def write(self, name: str, content: bytes) -> None:
        with self._as_os_error(name):
            self._bucket.blob(name).upload_from_string(content, "application/json", timeout=_TIMEOUT)

    @contextmanager
    def _as_os_error(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the library raises from four unrelated families
            kind = FileNotFoundError if getattr(error, "code", None) == 404 else OSError
            raise kind(f"gs://{self._bucket.name}/{name}: {error}") from error


def _credentials(file: str) -> object:
    """Only a service account's key is taken, since other kinds of file can name a metadata server."""
    if not file:
        return AnonymousCredentials()
    try:
        return service_account.Credentials.from_service_account_file(file)
    except OSError as error:
        raise HarnessError(f"--gcs-credentials-file: {error}") from None
    except (ValueError, AttributeError):
        raise HarnessError(f"--gcs-credentials-file: {file} is not a service account's key") from None
