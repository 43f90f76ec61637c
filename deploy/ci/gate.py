#!/usr/bin/env python3
"""A pull request's check, for GitHub Actions and GitLab CI.

    gate.py [--base-branch NAME] [--where SELECTOR] -- COMMAND...

It records the checked-out commit, runs COMMAND to launch the build, compares that with its
baseline, and keeps one comment on the pull request up to date. The exit status is that of
`fleetprof compare`. COMMAND gets BUILD and BRANCH, the labels for its runs. On a push to a branch
it only records and launches.

FLEETPROF_TOKEN pushes, and FLEETPROF_READ_TOKEN, if set, reads. GITHUB_TOKEN or GITLAB_TOKEN
comments.
"""

import argparse
import dataclasses
import http.client
import itertools
import json
import os
import subprocess
import sys
import urllib.request
from typing import Any

MARK = "<!-- fleetprof gate -->"
LONGEST_COMMENT = 60_000
PAGE = 100


@dataclasses.dataclass
class PullRequest:
    number: str
    target: str
    comments_url: str
    comment_url: str  # Of one comment, less its id.
    edit_method: str
    token: str

    def call(self, method: str, url: str, body: str | None = None) -> Any:
        data = None if body is None else json.dumps({"body": body}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(url, data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)

    def comment(self, text: str) -> None:
        body = f"{MARK}\n{text[:LONGEST_COMMENT]}"
        for page in itertools.count(1):
            comments = self.call("GET", f"{self.comments_url}?per_page={PAGE}&page={page}")
            for one in comments:
                if one["body"].startswith(MARK):
                    self.call(self.edit_method, f"{self.comment_url}/{one['id']}", body)
                    return
            if len(comments) < PAGE:
                break
        self.call("POST", self.comments_url, body)


def pull_request() -> PullRequest | None:
    env = os.environ
    if env.get("GITHUB_REF", "").startswith("refs/pull/"):
        number = env["GITHUB_REF"].split("/")[2]
        issues = f"{env['GITHUB_API_URL']}/repos/{env['GITHUB_REPOSITORY']}/issues"
        urls = f"{issues}/{number}/comments", f"{issues}/comments"
        token = env.get("GITHUB_TOKEN", "")
        return PullRequest(number, env["GITHUB_BASE_REF"], *urls, "PATCH", token)
    if number := env.get("CI_MERGE_REQUEST_IID", ""):
        project = f"{env['CI_API_V4_URL']}/projects/{env['CI_MERGE_REQUEST_PROJECT_ID']}"
        notes = f"{project}/merge_requests/{number}/notes"
        target = env["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]
        return PullRequest(number, target, notes, notes, "PUT", env.get("GITLAB_TOKEN", ""))
    return None


def launch(command: list[str], branch: str) -> tuple[str, int]:
    """The build's name, and the command's exit status."""
    record = ["fleetprof", "builds", "record", "--format", "json", f"--branch={branch}"]
    recorded = json.loads(subprocess.run(record, check=True, stdout=subprocess.PIPE).stdout)
    secrets = ("GITHUB_TOKEN", "GITLAB_TOKEN", "FLEETPROF_READ_TOKEN")
    env = {name: value for name, value in os.environ.items() if name not in secrets}
    env |= {"BUILD": recorded["build"], "BRANCH": recorded["branch"]}
    return recorded["build"], subprocess.run(command, check=False, env=env).returncode


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--base-branch")
    parser.add_argument("--where")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    request = pull_request()
    if request is None:
        branch = os.environ.get("GITHUB_REF_NAME", os.environ.get("CI_COMMIT_REF_NAME", ""))
        return launch(arguments.command, branch)[1]

    # A fork's branch can have any name, such as main.
    branch = f"pull/{request.number}"
    build, launched = launch(arguments.command, branch)
    compare = ["fleetprof", "compare", "--format", "markdown"]
    compare += [f"--head=build={build},branch={branch}"]
    compare += [f"--base-branch={arguments.base_branch or request.target}"]
    compare += [f"--where={arguments.where}"] if arguments.where else []
    env = dict(os.environ)
    if token := env.get("FLEETPROF_READ_TOKEN"):
        env["FLEETPROF_TOKEN"] = token
    done = subprocess.run(compare, check=False, env=env, stdout=subprocess.PIPE, text=True)
    text, status = done.stdout or "The comparison failed; see the job's log.\n", done.returncode
    if status == 0 and launched != 0:
        text, status = f"**The launches ended with status {launched}.**\n\n{text}", 2
    print(text)
    try:
        request.comment(f"{text}\nAs of {build}.\n")
    except (OSError, ValueError, http.client.HTTPException) as error:
        # A fork's job may not write, and the verdict stands without a comment.
        print(f"gate.py: no comment was made: {error}", file=sys.stderr)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception as failure:  # Python's own status of 1 would read as a regression.
        print(f"gate.py: {type(failure).__name__}: {failure}", file=sys.stderr)
        sys.exit(2)
