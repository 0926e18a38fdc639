"""The serving certificate, which is renewed under a running webhook."""

import asyncio
import ssl
from pathlib import Path
from typing import NoReturn

from harness.errors import HarnessError
from harness.subjects.podscaler import log

_CHECK_INTERVAL = 10


class ServingCertificate:
    def __init__(self, folder: Path) -> None:
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._files = (folder / "tls.crt", folder / "tls.key")
        self._loaded: list[bytes] = []
        try:
            self.load_if_changed()
        except OSError as error:
            raise HarnessError(
                f"--serving-cert-dir={folder} needs a tls.crt and its tls.key: {error}"
            ) from None

    def load_if_changed(self) -> None:
        contents = [file.read_bytes() for file in self._files]
        if contents != self._loaded:
            # A pair that does not match spoils the context that it is loaded into, so try a spare one first.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.tls):
                context.load_cert_chain(*self._files, password="")
            self._loaded = contents

    async def follow(self) -> NoReturn:
        while True:
            await asyncio.sleep(_CHECK_INTERVAL)
            try:
                self.load_if_changed()
            except OSError as error:
                log.warning("Could not load the new certificate; keeping the old one.", error=error)
