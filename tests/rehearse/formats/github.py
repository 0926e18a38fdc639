"""A stand-in for GitHub on loopback: comments, and a private repository's git."""

import base64
import json
import os
import re
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl

TOKEN = "a-token-that-is-secret"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
BOT = "github-actions[bot]"


class GitHub(ThreadingHTTPServer):
    def __init__(self, repositories):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = repositories
        self.comments, self.ids = {}, count(1)
        self.login, self.head, self.refusal = BOT, "", None

    def add(self, login, body):
        number = next(self.ids)
        self.comments[number] = {"id": number, "user": {"login": login}, "body": body}
        return self.comments[number]

    def bodies(self):
        return [each["body"] for each in self.comments.values()]

    def answer(self, method, path, query, body):
        if path == "/graphql":
            return 200, {"data": {"viewer": {"login": self.login}}}
        if method != "GET" and self.refusal:
            return self.refusal, {"message": f"Refused to {TOKEN}"}
        if len(body.get("body", "")) > 65_536:
            return 422, {}
        match method, *path.removeprefix("/repos/acme/shop/").split("/"):
            case "GET", "pulls", "7":
                return 200, {"head": {"sha": self.head}}
            case "GET", "issues", "7", "comments":
                size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
                return 200, list(self.comments.values())[size * (page - 1) : size * page]
            case "POST", "issues", "7", "comments":
                return 201, self.add(self.login, body["body"])
            case "PATCH", "issues", "comments", number:
                self.comments[int(number)].update(body)
                return 200, self.comments[int(number)]
            case "DELETE", "issues", "comments", number:
                del self.comments[int(number)]
                return 204, None
        return 404, {}


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        path, _, query = self.path.partition("?")
        given = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_git = path.startswith("/repo/")
        if self.headers.get_all("Authorization") != [f"basic {BASIC}" if is_git else f"Bearer {TOKEN}"]:
            self.reply(403, "text/plain", b"")
        elif is_git:
            self.git(path, query, given)
        else:
            status, body = self.server.answer(
                self.command, path, dict(parse_qsl(query)), json.loads(given or "{}")
            )
            self.reply(status, "application/json", b"" if body is None else json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def git(self, path, query, given):
        variables = {"GIT_PROJECT_ROOT": str(self.server.repositories), "GIT_HTTP_EXPORT_ALL": "1"}
        variables |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        variables |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_PROTOCOL": "version=2"}
        output = subprocess.check_output(["git", "http-backend"], input=given, env=os.environ | variables)
        headers, _, body = output.partition(b"\r\n\r\n")
        self.reply(200, re.search(r"Content-Type: (\S+)", headers.decode())[1], body)

    def reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
