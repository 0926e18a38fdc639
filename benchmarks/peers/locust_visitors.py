"""Each user asks once a second, on a new connection. A line on standard output says that one was answered."""

from functools import cache

from locust import HttpUser, constant_throughput, task


@cache
def announce():
    print("answered", flush=True)


class Visitor(HttpUser):
    wait_time = constant_throughput(1)

    @task
    def fetch(self):
        if self.client.get("/", headers={"Connection": "close"}, timeout=5).ok:
            announce()
