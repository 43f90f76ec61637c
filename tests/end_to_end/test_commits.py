"""Builds that know their commits: order, baselines, CI and bisection."""

import http.server
import json
import os
import shutil
import signal
import subprocess
import threading
from xml.etree import ElementTree

import pytest
from harness import BIN, ROOT, TIMEOUT, answer, environment, fleetprof, wait_for
from launches import Farm, verdict
from repository import Repository

HOSTILE = "<b>@all $(touch owned) `touch owned` \x1b[31m {dir} 'é"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


def record(server, repo, *flags):
    return server.answer("builds", "record", "--repo", repo.folder, *flags)


def test_ancestry_orders_builds_and_chooses_the_baseline(server, repo):
    farm = Farm(server)
    first, second, third = (repo.commit(HOSTILE if i == 1 else f"c{i}") for i in range(3))
    repo.git("checkout", "-b", "try")
    change = repo.commit("change")
    repo.git("checkout", "main")
    later = repo.commit("later")
    for build, factor in [(later, 2), (second, 1), (first, 0.5)]:
        farm.launch(build, factor, branch="main")
    farm.launch(change, 1.1, branch="try")
    unknown = server.answer("compare", "--head", "branch=try", status=3)
    assert "builds record" in unknown["summary"]

    assert record(server, repo)["branch"] == "main"
    assert record(server, repo, "--rev", "try")["build"] == change
    (series,) = server.answer("trend", "--where", "branch=main")["series"]
    assert [point["build"] for point in series["points"]] == [first, second, later]
    found = server.answer("compare", "--head", f"build={change[:8]}", status=1)
    assert (found["base_build"], found["base_distance"]) == (second, 2)
    assert "2 commits back" in found["summary"]
    none = server.answer("compare", "--head", "branch=try", "--base-branch", "release", status=3)
    assert "No ancestor of the head has runs on release" in none["summary"]

    # Merging main in moves the baseline, and so does a rebase.
    repo.git("checkout", "try")
    repo.git("merge", "main", "-m", "merge")
    farm.launch(record(server, repo)["build"], 2, branch="try")
    assert server.answer("compare", "--head", "branch=try")["base_build"] == later
    repo.git("checkout", "--detach", first)
    repo.commit("rebased")
    farm.launch(
        record(server, repo, "--build", "77", "--branch", "try")["build"], 0.5, branch="try"
    )
    assert server.answer("compare", "--head", "build=77")["base_build"] == first

    listed = {one["build"]: one for one in server.answer("builds", "--branch", "main")["builds"]}
    assert list(listed) == [later, second, first] and third not in listed
    assert [verdict(one) for one in listed.values()] == ["REGRESSED", "REGRESSED", "NO_DATA"]
    assert listed[second]["subject"] == HOSTILE
    assert "\x1b" not in server.fleetprof("builds").stdout


def test_a_pull_requests_runs_without_a_branch_stay_out_of_the_trend(server, repo):
    farm = Farm(server)
    merged = repo.commit("merged")
    record(server, repo)
    repo.git("checkout", "-b", "try")
    proposed = repo.commit("proposed")
    record(server, repo)
    farm.launch(merged)
    farm.launch(proposed, 2)
    trend = server.answer("trend")
    assert [[point["build"] for point in one["points"]] for one in trend["series"]] == [[merged]]
    assert "1 build recorded on a branch that is not watched" in trend["warnings"][-1]
    assert [cell["build"] for cell in server.api("GetOverview")["cells"]] == [merged]
    assert server.answer("compare", "--head", f"build={proposed}", status=1)["base_build"] == merged


def test_a_partly_measured_ancestor_hides_no_case(server, repo):
    farm = Farm(server)
    whole, partial, head = (repo.commit(subject) for subject in "abc")
    record(server, repo, "--branch", "try")
    for build, branch, factors in [(whole, "main", (1, 1)), (partial, "main", (1,))]:
        for model, factor in zip("xy", factors, strict=False):
            farm.launch(build, factor, model=model, branch=branch)
    farm.launch(head, 1, model="x", branch="try")
    farm.launch(head, 2, model="y", branch="try")
    assert server.answer("compare", "--head", "branch=try", status=1)["base_build"] == whole
    assert server.answer("compare", "--head", "branch=try,model=x")["base_build"] == partial


def test_a_shallow_clone_says_how_to_deepen_it(server, repo, tmp_path):
    farm = Farm(server)
    base = repo.commit("base")
    farm.launch(base, branch="main")
    for i in range(20):
        head = repo.commit(f"c{i}")
    farm.launch(head, branch="try")
    repo.git("clone", "--depth", "1", f"file://{repo.folder}", tmp_path / "clone")
    flags = "builds", "record", "--repo", tmp_path / "clone", "--branch", "try"
    assert "--unshallow" in server.fleetprof(*flags).stderr
    assert "--unshallow" in server.answer("compare", "--head", "branch=try", status=3)["summary"]
    repo.git("-C", tmp_path / "clone", "fetch", "--unshallow")
    assert server.fleetprof(*flags).stderr == ""
    assert server.answer("compare", "--head", "branch=try")["base_distance"] == 20


def test_junit_has_a_test_for_each_case(server):
    farm = Farm(server)
    for build, factor in [(1, 1), (2, 1.2)]:
        farm.launch(build, factor, model='<a> & "b"')
        farm.launch(build, model="same")
    xml = server.fleetprof("compare", "--head", "build=2", "--format", "junit", status=1).stdout
    (suite,) = ElementTree.fromstring(xml)
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert [case[0].tag for case in suite] == ["failure", "failure", "system-out"]
    assert suite[1].get("name").startswith('<a> & "b"')


class Comments(http.server.BaseHTTPRequestHandler):
    def respond(self):
        comments = self.server.comments
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "POST":
            comments.append({"id": len(comments)} | json.loads(sent))
        elif self.command != "GET":
            comments[int(self.path.rsplit("/", 1)[1])] |= json.loads(sent)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.instead or json.dumps(comments).encode())

    do_GET = do_POST = do_PATCH = do_PUT = respond


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_a_pull_request_gets_one_comment_and_a_check(service, server, repo):
    api = http.server.HTTPServer(("127.0.0.1", 0), Comments)
    api.comments, api.requests = [{"id": 0, "body": "Looks good"}], []
    api.instead = None
    threading.Thread(target=api.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{api.server_port}"
    on_main, on_request, edit = {
        "github": (
            {"GITHUB_REF": "refs/heads/main", "GITHUB_REF_NAME": "main"},
            {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_BASE_REF": "main"}
            | {"GITHUB_API_URL": url, "GITHUB_REPOSITORY": "o/r", "GITHUB_TOKEN": "secret"},
            ("PATCH", "/repos/o/r/issues/comments/1", "Bearer secret"),
        ),
        "gitlab": (
            {"CI_COMMIT_REF_NAME": "main"},
            {"CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
            | {"CI_API_V4_URL": url, "CI_MERGE_REQUEST_PROJECT_ID": "3", "GITLAB_TOKEN": "secret"},
            ("PUT", "/projects/3/merge_requests/7/notes/1", "Bearer secret"),
        ),
    }[service]

    def gate(variables):
        launch = 'fleetprof-agent run --model @all --build "$BUILD" --branch "$BRANCH" --repeat 4'
        launch = f'[ -z "$GITHUB_TOKEN$GITLAB_TOKEN" ] && {launch} -- sh {repo.runner} speed'
        env = environment(PATH=f"{BIN}:{os.environ['PATH']}", FLEETPROF_SERVER=server.address)
        env = {k: v for k, v in env.items() if not k.startswith(("GITHUB_", "CI_"))}
        env |= variables | {"no_proxy": "*"}
        command = ["/usr/bin/python3", ROOT / "deploy/ci/gate.py", "--", "sh", "-c", launch]
        return subprocess.run(command, cwd=repo.folder, env=env, timeout=TIMEOUT).returncode

    try:
        repo.commit("base")
        assert gate(on_main) == 0
        repo.git("checkout", "--detach")
        repo.commit("slower", 12000)
        assert gate(on_request) == 1
        assert "Regressed" in api.comments[1]["body"] and "@all" not in api.comments[1]["body"]
        repo.commit("mended")
        assert gate(on_request) == 0
        assert api.requests[-1] == edit
        # Neither of these may end with the status of a regression.
        api.instead = b"<html>Back soon</html>"
        assert gate(on_request) == 0
        assert gate(dict(list(on_request.items())[:1])) == 2
    finally:
        api.shutdown()
    assert len(api.comments) == 2 and "Unchanged" in api.comments[1]["body"]
    assert server.answer("regressions", "--all")["regressions"] == []


def bisect_flags(repo, tmp_path, more=""):
    prepare = f"echo {{commit}} >>{tmp_path}/prepared; {more}"
    prepare += f"git -C {repo.folder} show {{commit}}:speed >{{dir}}/speed"
    prepare += " && ! grep -q broken {dir}/speed"
    flags = ["--repo", repo.folder, "--work", tmp_path / "it's work", "--prepare", prepare]
    return ["bisect", *flags, "--run", f"sh {repo.runner} {{dir}}/speed"]


def test_bisect_names_both_steps_and_resumes(repo, tmp_path):
    speeds = [10000] * 5 + [11000] * 6 + [12000] * 5
    commits = [repo.commit(HOSTILE if i == 5 else f"c{i}", one) for i, one in enumerate(speeds)]
    pause = f"[ $(wc -l <{tmp_path}/prepared) != 4 ] || sleep 600; "
    flags = [*bisect_flags(repo, tmp_path, pause), "--good", commits[0], "--bad", "main"]
    command = [BIN / "fleetprof", *flags, "--format", "json"]
    prepared = tmp_path / "prepared"
    with subprocess.Popen(command, env=environment(), cwd=tmp_path) as process:
        wait_for(lambda: prepared.exists() and len(prepared.read_text().split()) == 4)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 3

    found = answer(*flags, status=1, cwd=tmp_path)
    assert found["culprit"] == commits[5]
    assert [step["commit"] for step in found["steps"]] == [commits[5], commits[11]]
    assert found["steps"][0]["subject"] == HOSTILE
    assert found["steps"][0]["change"] == pytest.approx(0.1, abs=0.002)
    times = prepared.read_text().split()
    assert len(times) == len(set(times)) + 1
    assert repo.git("status", "--porcelain") == "" and not (tmp_path / "owned").exists()
    same = answer(*bisect_flags(repo, tmp_path), "--good", commits[0], "--bad", commits[4])
    assert same["culprit"] == ""


def test_bisect_trusts_no_half_made_build_and_no_half_heard_pool(server, repo, tmp_path):
    good, bad = repo.commit("one", 1000), repo.commit("two", 1001)
    fails = tmp_path / "fails"
    flags = [*bisect_flags(repo, tmp_path, f"[ ! -e {fails} ] || exit 1; "), "--good", good]
    flags += ["--bad", bad]
    server.fleetprof(*flags)

    pool = tmp_path / "farm.toml"
    pool.write_text('[[device]]\nvia = "sh -c"\n[[device]]\nvia = "false"\nname = "gone"\n')
    assert "gone" in server.fleetprof(*flags, "--devices", pool, status=2).stderr

    (folder,) = (tmp_path / "it's work").glob(f"*/{good}")
    shutil.rmtree(folder)
    fails.touch()
    for _ in range(2):
        assert "the good end did not prepare" in server.fleetprof(*flags, status=2).stderr


def test_bisect_takes_a_record_and_gives_a_range_past_skipped_commits(server, repo, tmp_path):
    commits = [
        repo.commit(f"c{i}", one) for i, one in enumerate([1000, 1000, "broken", 2000, 2000])
    ]
    record(server, repo)
    for build, factor in [(commits[0], 1), (commits[4], 2)]:
        Farm(server).launch(build, factor, branch="main")
    found = server.answer(*bisect_flags(repo, tmp_path), "--regression", 1, status=3)
    (step,) = found["steps"]
    assert (found["culprit"], step["candidates"]) == ("", commits[2:4])
    assert len(server.answer("regressions", "--all", status=1)["regressions"]) == 1
    wrong = fleetprof(*bisect_flags(repo, tmp_path), "--good", "main", "--bad", "main~1", status=2)
    assert "not an ancestor" in wrong.stderr
