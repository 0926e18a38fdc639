"""Programs from conda-forge."""

import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError
from harness.terminal import progress
from harness.tools.cache import built_once, cache_directory, fingerprint


def conda_prefix(specs: Sequence[str]) -> Path:
    """A directory with bin/ and lib/, holding packages such as `etcd ==3.4.16` and all that they need."""
    label = re.sub(r"[^\w.]+", "-", specs[0]).strip("-.")
    name = f"conda/{label}-{fingerprint(sys.platform, platform.machine(), *sorted(specs))}"
    return built_once(name, lambda partial: _fetch(specs, partial, cache_directory() / name))


def _fetch(specs: Sequence[str], partial: Path, final: Path) -> None:
    import asyncio

    wanted = ", ".join(specs)
    progress(f"Fetching {wanted} from conda-forge")
    try:
        asyncio.run(_install(specs, partial, final))
    except Exception as error:  # rattler's exceptions share no base class
        raise HarnessError(f"cannot fetch {wanted} from conda-forge: {str(error).strip()}") from error


async def _install(specs: Sequence[str], partial: Path, final: Path) -> None:
    import rattler

    downloads = cache_directory() / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    progress(f"  {len(records)} to unpack, at most {megabytes:.0f} MB to download")
    await rattler.install(
        records,
        partial,
        alternative_target_prefix=final,
        cache_dir=downloads / "packages",
        execute_link_scripts=False,
        show_progress=sys.stderr.isatty(),
    )
