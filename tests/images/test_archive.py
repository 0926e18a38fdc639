import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.images import Layer, write_archive

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="images hold Linux programs")


def packed(layer):
    stream = io.BytesIO()
    layer.write(stream)
    return stream.getvalue()


def members(layer):
    with tarfile.open(fileobj=io.BytesIO(packed(layer))) as archive:
        return {member.name: member for member in archive}


def test_every_blob_is_reached_from_the_index_and_matches_its_digest(tmp_path):
    layer = Layer()
    layer.file("/hello", "world")
    path = write_archive(tmp_path / "image.tar", "a.test/b:1", [layer], entrypoint=["/hello"], user="7")

    with tarfile.open(path) as archive:

        def blob(descriptor):
            content = archive.extractfile("blobs/" + descriptor["digest"].replace(":", "/")).read()
            assert f"sha256:{hashlib.sha256(content).hexdigest()}" == descriptor["digest"]
            assert len(content) == descriptor["size"]
            return content

        [image] = json.load(archive.extractfile("index.json"))["manifests"]
        manifest = json.loads(blob(image))
        config = json.loads(blob(manifest["config"]))
        assert [blob(stored) for stored in manifest["layers"]] == [packed(layer)]
    assert image["annotations"]["io.containerd.image.name"] == "a.test/b:1"
    assert config["rootfs"]["diff_ids"] == [manifest["layers"][0]["digest"]]
    assert (config["config"]["Entrypoint"], config["config"]["User"]) == (["/hello"], "7")


def test_an_archive_does_not_depend_on_when_its_files_were_made(tmp_path):
    def archive(name, modified):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text("same")
        os.utime(tmp_path / name / "file", (modified, modified))
        layer = Layer()
        layer.tree("/app", tmp_path / name)
        return write_archive(tmp_path / f"{name}.tar", "a.test/b:1", [layer]).read_bytes()

    assert archive("old", 1) == archive("new", 10**9)


directories = st.lists(st.sampled_from(["a", "a-b", "a b", ".", ".."]), max_size=3).map("/".join)


@given(st.lists(directories.map("/{}/file".format), max_size=5))
def test_order_of_adding_is_immaterial_and_parents_come_first(paths):
    forwards, backwards = Layer(), Layer()
    for layer, order in ((forwards, paths), (backwards, reversed(paths))):
        for path in order:
            layer.file(path, "")
    assert packed(forwards) == packed(backwards)
    seen = {"."}
    for name in members(forwards):
        assert str(Path(name).parent) in seen
        seen.add(name)


def test_a_tree_keeps_modes_and_links_and_leaves_out_the_rest(tmp_path):
    (tmp_path / "run").touch(0o700)
    (tmp_path / "link").symlink_to("run")
    (tmp_path / "skipped").mkdir()
    os.mkfifo(tmp_path / "pipe")
    layer = Layer()
    layer.tree("/app", tmp_path, skip=lambda path: path.name == "skipped")
    found = members(layer)
    assert list(found) == ["app", "app/link", "app/run"]
    assert (found["app/run"].mode, found["app/link"].linkname) == (0o700, "run")


def test_a_parent_that_is_a_link_is_followed_and_kept():
    layer = Layer()
    layer.symlink("/lib", "usr/lib")
    layer.file("/lib/libc.so", b"")
    assert list(members(layer)) == ["lib", "usr", "usr/lib", "usr/lib/libc.so"]


def test_a_loop_of_links_is_refused():
    layer = Layer()
    layer.symlink("/a", "/a")
    with pytest.raises(HarnessError, match="loop"):
        layer.file("/a/b", b"")


@linux_only
def test_a_program_runs_with_nothing_but_its_layer(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("chroot needs root")
    layer = Layer()
    layer.program("/ls", Path(shutil.which("ls")))
    subprocess.run(["tar", "-x", "-C", tmp_path], input=packed(layer), check=True)
    assert "ls" in subprocess.check_output(["chroot", tmp_path, "/ls", "/"], text=True).split()


def test_a_script_is_not_taken_for_a_program(tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    with pytest.raises(HarnessError, match="not a 64-bit Linux program"):
        Layer().program("/script", tmp_path / "script")
