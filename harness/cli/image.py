"""kube-harness image: build an image where none can be pulled."""

import argparse
import shutil
from pathlib import Path

from harness.errors import HarnessError
from harness.images import STRESS_IMAGE, stress_archive
from harness.images.node import node_archive, node_image
from harness.providers.kind.engine import find_engine
from harness.providers.kind.images import NODE_IMAGE_VARIABLE
from harness.terminal import progress


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kube-harness image",
        description="Build an image with no registry, load it into Docker or Podman, and print its name.",
    )
    parser.add_argument(
        "image",
        choices=["node", "stress"],
        help="node: a node image for kind; stress: the pods' image, to push to your own registry",
    )
    parser.add_argument("--version", help="of Kubernetes in the node image, such as 1.33")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write an archive for `docker load` instead; needs no engine",
    )
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    for_node = options.image == "node"
    name = node_image(options.version) if for_node else STRESS_IMAGE
    try:
        engine = None if options.output else find_engine()
    except HarnessError as error:
        raise HarnessError(f"{error}; or write the image to a file with --output") from error

    archive = node_archive(options.version) if for_node else stress_archive()
    if engine:
        progress(f"Loading {name} into {engine.program}")
        engine.run("load", "--quiet", "--input", str(archive), seconds=600)
    else:
        _copy(archive, options.output)
    if for_node:
        progress(f"To use it: export {NODE_IMAGE_VARIABLE}={name}")
    print(name)
    return 0


def _copy(archive: Path, output: Path) -> None:
    partial = output.parent / f".{output.name}.partial"
    try:
        shutil.copyfile(archive, partial)
        partial.replace(output)
    except OSError as error:
        raise HarnessError(f"cannot write {output}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
