"""Reading a watch in batches, from a socket that the test writes to."""

import http.client
import socket

import pytest
import urllib3

from harness.kube.transport import Stream, Unreachable


def chunk(text):
    return b"%x\r\n%s\r\n" % (len(text), text)


@pytest.fixture
def watch():
    server, client = socket.socketpair()
    with server, client:
        client.settimeout(10)
        server.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        raw = http.client.HTTPResponse(client)
        raw.begin()
        response = urllib3.HTTPResponse(raw, headers=dict(raw.getheaders()), preload_content=False)
        yield server, iter(Stream(response))


def test_a_lone_line_is_not_held_back_for_company(watch):
    server, batches = watch
    server.sendall(chunk(b"one\ntw"))
    assert next(batches) == [b"one"]
    server.sendall(chunk(b"o\n"))
    assert next(batches) == [b"two"]


@pytest.mark.parametrize("ending", [b"0\r\n\r\n", b""], ids=["ends", "breaks"])
def test_no_line_of_a_burst_is_lost_when_the_stream(watch, ending):
    server, batches = watch
    lines = [b"%d" % number for number in range(100)]
    server.sendall(b"".join(chunk(line + b"\n") for line in lines) + ending)
    server.close()

    read, broke = [], False
    try:
        for batch in batches:
            read.append(batch)
    except Unreachable:
        broke = True

    assert [line for batch in read for line in batch] == lines
    assert len(read) < len(lines)
    assert broke == (not ending)
