"""Write the job's summary, and keep one comment on the pull request."""

import os

from harness.cli.action import github_api, job, outcome
from harness.kube.objects import dig
from harness.rehearse.formats.annotations import annotation


def main() -> int:
    """A comment that cannot be made does not change the job's status."""
    result, change = outcome.read(), job.change()
    job.append("GITHUB_STEP_SUMMARY", result.markdown)
    if change and change.number and os.environ["INPUT_TOKEN"] and os.environ["INPUT_COMMENT"] != "false":
        try:
            _keep_comment(change, result)
        except github_api.Refused as error:
            message = f"The report is in the job's summary, and in no comment. {error}."
            print(annotation("notice", message, title="Rehearsal"))
    return 0


def _keep_comment(change: job.Change, result: outcome.Outcome) -> None:
    marker, login = f"<!-- kube-harness rehearse {job.key()} -->", github_api.own_login()
    comments = f"issues/{change.number}/comments"
    # Anyone can paste the marker into a comment.
    ours = [
        each
        for each in github_api.every(comments)
        if dig(each, "user", "login") == login and (each.get("body") or "").startswith(marker)
    ]
    if not (ours or result.is_news):
        return
    if dig(github_api.call("GET", f"pulls/{change.number}"), "head", "sha") != change.head:
        print("The pull request has a newer commit, whose run will comment.")
        return
    run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    footer = f"<sub>Of commit {change.head[:7]}. [Log and report]({run})</sub>"
    body = {"body": f"{marker}\n{result.markdown}\n\n{footer}"}
    if not ours:
        github_api.call("POST", comments, body)
        return
    github_api.call("PATCH", f"issues/comments/{ours[0]['id']}", body)
    for twin in ours[1:]:  # from two runs at once
        github_api.call("DELETE", f"issues/comments/{twin['id']}")
