"""Users that fetch one address."""

from locust import FastHttpUser, task


class Visitor(FastHttpUser):
    connection_timeout = network_timeout = 2
    max_retries = 0
    max_redirects = 0

    @task
    def fetch(self) -> None:
        # A connection for each request: one kept open would stay on its pod and never test the Service.
        path = self.environment.parsed_options.harness_settings["path"]
        self.client.get(path, headers={"Connection": "close"}, allow_redirects=False)
