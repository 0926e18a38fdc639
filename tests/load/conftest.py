import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from harness.history import Recorder


@pytest.fixture
def recorder(tmp_path):
    """A recorder that watches nothing, and so needs no cluster."""
    with Recorder(SimpleNamespace(writes=Counter()), tmp_path / "history.jsonl", kinds=()) as recorder:
        yield recorder


@pytest.fixture
def server():
    """A web server that counts what it answers. Every fifth answer is a 503."""
    answers = Counter()
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with lock:
                status = 503 if answers.total() % 5 == 4 else 200
                answers[status] += 1
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.02,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{httpd.server_port}", answers=answers)
        httpd.shutdown()
