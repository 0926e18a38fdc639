"""A server that we did not write: the distribution's nginx, as an image."""

from pathlib import Path

from harness.images import Layer, busybox_program, write_archive
from harness.tools import built_once, distribution_prefix, fingerprint, search_paths

NAME = "registry.example/shop:1"
_CONFIGURATION = """
daemon off;
user root root;
pid /tmp/nginx.pid;
error_log stderr notice;
events {}
http {
    access_log off;
    server {
        listen 8080;
        location = / { return 200 "ok\\n"; }
        location / { return 404; }
    }
}
"""


def nginx_archive(name=NAME):
    """With no STOPSIGNAL it gets SIGTERM, on which nginx drops its connections and exits."""

    def build(directory):
        prefix = distribution_prefix(["nginx"], dependencies=True)
        libraries = [Path(each) for each in search_paths(prefix)["LD_LIBRARY_PATH"].split(":")]
        layer = Layer()
        layer.program("/usr/sbin/nginx", prefix / "usr/sbin/nginx", library_path=libraries)
        layer.program("/bin/busybox", busybox_program())
        for applet in ("sh", "sleep", "cat", "echo", "wget", "tail"):
            layer.symlink(f"/bin/{applet}", "busybox")
        layer.file("/etc/nginx/nginx.conf", _CONFIGURATION)
        layer.file("/etc/passwd", "root:x:0:0::/:/bin/sh\n")
        layer.file("/etc/group", "root:x:0:\n")
        for path in ("/tmp", "/var/lib/nginx", "/var/log/nginx"):
            layer.directory(path, mode=0o1777)
        write_archive(directory / "shop.tar", name, [layer], entrypoint=["nginx"])

    return built_once(f"images/nginx-{fingerprint(name, Path(__file__).read_bytes())}", build) / "shop.tar"
