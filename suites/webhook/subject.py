"""The webhook and its sample, as a test sees them."""

from harness import ApiError, Inconclusive

from .pods import changed_requests, figures, in_words


class Subject:
    """It exists only once the webhook has been seen to rewrite the sample, so no test passes without."""

    def __init__(self, webhook, sample, expect):
        self.webhook, self.expect = webhook, expect
        self.namespace, self.pod = sample
        try:
            self.rewritten = expect.retrying("the webhook rewrites the sample", self._rewrite, within=30)
        except AssertionError as error:
            raise Inconclusive(f"nothing was tested\n{error}") from None

    def admit(self, pod):
        """Through the API server, which stores nothing."""
        return self.namespace.create(pod, dry_run=True)

    def require_own_work(self, pod, admitted):
        """The API server may have ignored a failed call, and another webhook may have done the rewriting."""
        with self.expect.accepted():
            answer = self.webhook.review(pod)
        places = changed_requests(pod, answer)
        if any(figures(admitted).get(place) != figures(answer).get(place) for place in places):
            raise AssertionError(
                f"the webhook answers {in_words(answer, places)} and the API server admits "
                f"{in_words(admitted, places)}: it does not call the webhook, or another overrules it"
            )
        return answer

    def _rewrite(self):
        try:
            admitted = self.admit(self.pod)
        except ApiError as error:
            if error.missing_permission:
                raise
            raise AssertionError(error) from None
        answer = self.require_own_work(self.pod, admitted)
        if not changed_requests(self.pod, answer):
            raise AssertionError("it left every request alone")
        return answer
