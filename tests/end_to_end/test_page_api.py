"""What the web page asks of the server, besides what the commands do."""

import json
import re
import urllib.parse

import pytest
from harness import SAMPLES, agent
from launches import CONVNET, MLP, Farm
from repository import Repository

ETRECORD = (SAMPLES / "convnet.etrecord").read_bytes()
BOUNDARY = b"a-boundary-that-no-sample-holds"


def form(files):
    parts = (
        b'--%s\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\n%s\r\n'
        % (BOUNDARY, name.encode(), content)
        for name, content in files.items()
    )
    return b"".join(parts) + b"--%s--\r\n" % BOUNDARY


def send(server, body, query=""):
    headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY.decode()}"}
    status, _, answer = server.http(f"/api/v1/push-files?{query}", body, headers)
    return status, json.loads(answer)


def ask(server, method, **fields):
    return server.api(f"{method}?{urllib.parse.urlencode(fields, doseq=True)}")


def test_files_are_pushed_as_the_command_pushes_them(server, tmp_path):
    files = {
        "day/a.etdp": CONVNET,
        "day/a.etdp.fleetprof.json": b'{"model": "a", "build": "1", "attach": ["a.etrecord"]}',
        "day/a.etrecord": ETRECORD,
        "day/deep/b.etdp": MLP,
        "day/notes.txt": b"no profile",
        "day/.hidden": b"",
    }
    status, answer = send(server, form(files), "build=2")
    assert status == 200, answer
    results = {result["path"]: result for result in answer["results"]}
    assert list(results) == ["day/a.etdp", "day/deep/b.etdp", "day/notes.txt"]
    assert "no format that fleetprof knows" in results["day/notes.txt"]["error"]
    stored = {run["id"]: run for run in server.runs()}
    first = stored[results["day/a.etdp"]["run_id"]]
    assert first["labels"] == {"model": "a", "build": "2"}
    assert [artifact["name"] for artifact in first["artifacts"]] == ["a.etrecord"]

    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    again = server.push(tmp_path / "day", "--build", 2, status=2)
    assert {run["id"] for run in again} == set(stored)


def test_a_loose_etrecord_is_attached(server):
    _, answer = send(server, form({"c.etdp": CONVNET, "c.etrecord": ETRECORD}))
    (result,) = answer["results"]
    events = ask(server, "GetRun", id=result["run_id"])["groups"][-1]["events"]
    assert any(event["source"] for event in events)
    status, answer = send(server, form({"c.etrecord": ETRECORD}))
    assert status == 400
    assert "must come with its dump" in answer["message"]


@pytest.mark.parametrize("name", ["../a.etdp", "/a.etdp", "a//b.etdp", "a/" * 20 + "b"])
def test_a_file_stays_within_its_drop(server, name):
    status, answer = send(server, form({name: MLP}))
    assert (status, server.runs()) == (400, [])
    assert "not a plain relative path" in answer["message"]


def test_a_sidecar_attaches_only_what_was_sent(server, tmp_path):
    outside = tmp_path / "outside.etrecord"
    outside.write_bytes(ETRECORD)
    sidecar = json.dumps({"attach": [str(outside)]}).encode()
    _, answer = send(server, form({"a.etdp": CONVNET, "a.etdp.fleetprof.json": sidecar}))
    assert "not among the files that were sent" in answer["results"][0]["error"]
    assert send(server, form({"a.etdp": MLP})[:-100])[0] == 400
    assert server.runs() == []


def test_runs_are_counted_and_paged_both_ways(server):
    farm = Farm(server)
    farm.launch(1, count=7, dump=MLP)
    wrong = farm.push({"build": 2}, {"outcome": {"check": "CHECK_FAILED"}}, payload=MLP)
    assert ask(server, "CountRuns")["run_count"] == 8
    assert ask(server, "CountRuns", **{"selection.selector": "build=1"})["run_count"] == 7
    assert ask(server, "CountRuns", **{"selection.until": "1h"})["run_count"] == 0

    def page(token):
        return ask(server, "ListRuns", page_size=3, page_token=token, detailed="true")

    first = page("")
    second = page(first["next_page_token"])
    third = page(second["next_page_token"])
    assert (first["wrong_output_ids"], second["wrong_output_ids"]) == ([wrong.id], [])
    assert page(third["newer_page_token"]) == second
    assert second["newer_page_token"] == ""


def test_builds_and_their_commits_are_listed(server, tmp_path):
    repo = Repository(tmp_path / "repo")
    hashes = [repo.commit(f"c{i}") for i in range(4)]
    server.fleetprof("builds", "record", "--repo", repo.folder)
    farm = Farm(server)
    farm.launch(hashes[0], branch="main")
    farm.launch(hashes[3], 1.2, branch="main")
    farm.launch(7, branch="try")
    found = ask(server, "ListBuilds", branch="main", skip=1, without_verdicts="true")
    assert (found["build_count"], sorted(found["branches"])) == (2, ["main", "try"])
    assert [(one["subject"], one["order"]) for one in found["builds"]] == [("c0", "ORDER_ANCESTRY")]
    builds = ask(server, "ListBuilds", builds=[hashes[3][:7], "7"])["builds"]
    assert {one["order"]: one["verdict"] for one in builds} == {
        "ORDER_ANCESTRY": "VERDICT_REGRESSED",
        "ORDER_NUMBER": "VERDICT_NO_DATA",
    }
    between = ask(server, "ListCommits", base=hashes[0], head=hashes[3])
    assert [commit["subject"] for commit in between["commits"]] == ["c3", "c2", "c1"]
    assert not between["truncated"]
    assert server.http("/api/v1/ListCommits?head=1234567")[0] == 404
    assert len(ask(server, "ListRegressions", selector="model=net,rack=3")["regressions"]) == 1
    assert ask(server, "ListRegressions", selector="branch=try")["regressions"] == []


def test_the_last_pair_has_the_interval_of_the_verdict(server):
    farm = Farm(server)
    for pair in range(12):
        for build, factor in [(1, 1), (2, 1.1 + 0.01 * (pair % 3))]:
            farm.launch(build, factor, count=1, dump=MLP, launch_pair=pair, experiment="e")
    (cell,) = ask(server, "Compare", base="build=1", head="build=2", with_pairs="true")["cells"]
    pairs = cell["pairs"]
    changes = [pair["change"] for pair in pairs]
    assert changes == pytest.approx([0.1, 0.11, 0.12] * 4, abs=1e-3)
    assert "low" not in pairs[0]
    assert pairs[5]["low"] < pairs[-1]["low"]
    (metric,) = (one for one in cell["metrics"] if one["name"] == cell["paired_metric"])
    assert (pairs[-1]["low"], pairs[-1]["high"]) == pytest.approx((metric["low"], metric["high"]))


def test_a_drain_clears_the_backlog_of_the_device_that_filled_the_spool(server, tmp_path):
    spool = ["--spool", tmp_path / "spool", "--server", server.address]
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps/a.etdp").write_bytes(MLP)
    agent(
        "watch", tmp_path / "dumps", "--once", "--no-upload", "--device", "d", *spool, status=None
    )
    Farm(server).client.call("Ingest/Heartbeat", labels={"device": "d"}, spool_runs=500)

    def problems():
        devices = server.answer("devices")["devices"]
        return next(one["problems"] for one in devices if one["device"] == "d")

    assert problems()
    agent("drain", "--once", *spool)
    assert problems() == []


def test_a_browser_keeps_only_the_files_of_this_version(server):
    _, headers, page = server.http("/")
    (script,) = re.findall(r'type="module" src="(v/\w{16}/main.js)"', page.decode())
    _, own, body = server.http(f"/{script}")
    assert own.get_all("Cache-Control") == ["max-age=31536000, immutable"]
    # As in a rolling upgrade, when another server gave the page.
    _, other, same = server.http(f"/v/{'0' * 16}/main.js")
    assert headers["Cache-Control"] == other["Cache-Control"] == "no-store"
    assert same == body
    assert server.http("/v/main.js")[0] == 404
