"""The gRPC and HTTP interfaces and /metrics, through clients that are not ours."""

import hashlib
import json
import re
import subprocess
import sys
import time

import pytest
from dumps import simple
from harness import ROOT, SAMPLES, environment
from rpc import GENERATED, Client, in_pieces

MLP = (SAMPLES / "mlp_x10.etdp").read_bytes()


@pytest.fixture
def client(server):
    return Client(server.address)


def test_the_example_client_pushes_and_queries(server):
    command = [sys.executable, ROOT / "examples/python/client.py", SAMPLES / "mlp_x10.etdp"]
    env = environment(PYTHONPATH=GENERATED.name, FLEETPROF_SERVER=server.address)
    lines = subprocess.check_output([*command, "--model", "mlp"], env=env, text=True).splitlines()
    assert lines[:2] == [f"stored {server.runs()[0]['id']}", "runs of this model: 1"]
    assert lines[2].split() == ["27.7%", "0", "permute_copy.out"]


def test_every_field_has_a_comment():
    for path in ROOT.glob("proto/fleetprof/v1/*.proto"):
        lines = path.read_text().splitlines()
        for before, line in zip(lines, lines[1:], strict=False):
            if re.match(r"\s*(rpc |message |enum |[^/]* = \d+;)", line):
                assert before.strip().startswith("//"), f"{path.name}: {line}"


def test_a_run_is_stored_once(server, client):
    first = client.call("Ingest/Push", payload=MLP, labels={"model": "mlp"})
    counted = server.metrics()
    again = client.call("Ingest/Push", payload=MLP, labels={"model": "mlp"}, source_name="b")
    assert (first.duplicate, again.duplicate, again.run) == (False, True, first.run)
    changed = {name for name, value in server.metrics().items() if counted.get(name) != value}
    assert {name for name in changed if not re.search("commit|store_|last_seen", name)} == {
        'fleetprof_ingest_runs_total{result="duplicate"}'
    }
    assert client.call("Ingest/Push", payload=MLP, labels={"model": "b"}).run.id != first.run.id
    client.fails("ALREADY_EXISTS", "Ingest/Push", id=first.run.id, payload=simple())


def test_a_stream_answers_each_run_in_order(client):
    messages = [
        *in_pieces(MLP, 999, id="a"),
        *in_pieces(MLP[:500], id="b"),
        *in_pieces(MLP, id="c"),
    ]
    answers = list(client.stream("Ingest/PushStream", messages))
    assert [(a.code, a.stored.run.id) for a in answers] == [(0, "a"), (3, ""), (0, "c")]
    assert client.download("Query/DownloadRun", id="a") == MLP


def test_a_run_of_256_mib_goes_in_pieces(client):
    payload = MLP.ljust(256 << 20, b"\0")
    (answer,) = client.stream("Ingest/PushStream", in_pieces(payload, id="big"))
    assert answer.stored.run.payload_sha256 == hashlib.sha256(payload).hexdigest(), answer.error
    assert client.download("Query/DownloadRun", id="big") == payload


@pytest.mark.parametrize("times", [[], [900, 100]])
def test_reported_latencies_do_not_become_inferences_of_no_time(server, client, times):
    context = {"metrics": [{"name": "latency", "values": [1, 2, 3], "unit": "ms"}]}
    run = client.call("Ingest/Push", inference_times_ns=times, context=context).run
    report = server.answer("show", run.id, "--time-unit", "ns")
    assert [one["duration"] for group in report["groups"] for one in group["blocks"]] == times


def test_a_devices_launches_show_ids_that_are_no_hashes_whole(server, client):
    labels = {"device": "phone", "model": "mv2"}
    client.call("Ingest/Push", id="nightly-2026-03-01", inference_times_ns=[2, 1], labels=labels)
    assert "nightly-2026-03-01" in server.fleetprof("devices", "phone").stdout


def test_a_run_may_be_times_or_a_failure(client):
    run = client.call("Ingest/Push", inference_times_ns=[900, 100, 200, 300]).run
    assert (run.format, run.traced) == ("times", False)
    assert [(latency.count, latency.p50) for latency in run.latencies] == [(1, 900), (3, 200)]
    crash = {"outcome": {"result": "RESULT_FAILED", "reason": "SIGSEGV"}}
    assert "launch id" in client.fails("INVALID_ARGUMENT", "Ingest/Push", context=crash)
    run = client.call("Ingest/Push", context=crash | {"launch_id": "7"}).run
    assert (run.format, run.failure_count) == ("failure", 1)


def test_an_artifact_is_uploaded_once_by_hash(client):
    data = (SAMPLES / "mlp.bpte").read_bytes()
    sha = hashlib.sha256(data).hexdigest()
    push = {"payload": MLP, "artifacts": [{"sha256": sha, "kind": "ARTIFACT_KIND_BUNDLE"}]}
    client.fails("FAILED_PRECONDITION", "Ingest/Push", **push)
    client.fails("INVALID_ARGUMENT", "Ingest/UploadArtifact", sha256=sha, data=data[:99])
    assert client.call("Ingest/FindMissingArtifacts", sha256=[sha]).sha256 == [sha]
    pieces = [{"sha256": sha, "data": data[:99]}, {"data": data[99:]}]
    assert next(client.stream("Ingest/UploadArtifact", pieces)).size_bytes == len(data)
    assert client.call("Ingest/FindMissingArtifacts", sha256=[sha]).sha256 == []
    assert client.call("Ingest/Push", **push).run.artifacts[0].size_bytes == len(data)
    assert client.download("Query/DownloadArtifact", sha256=sha) == data


def test_pages_are_stable_while_runs_arrive(client):
    def push(number):
        labels = {"build": str(number % 3)}
        client.call("Ingest/Push", id=f"r{number}", inference_times_ns=[1], labels=labels)

    for number in range(30):
        push(number)
    seen, token = [], ""
    for late in range(30, 37):
        selection = {"selector": "build!=0"}
        page = client.call("Query/ListRuns", selection=selection, page_size=3, page_token=token)
        seen, token = seen + [run.id for run in page.runs], page.next_page_token
        push(late)
    assert (seen, token) == ([f"r{n}" for n in range(29, 0, -1) if n % 3], "")
    assert client.call("Query/ListLabelValues", label="build").values == ["0", "1", "2"]
    client.fails("INVALID_ARGUMENT", "Query/ListRuns", page_token="?")
    assert "column 6" in client.fails(
        "INVALID_ARGUMENT", "Query/ListRuns", selection={"selector": "build"}
    )


def test_no_match_names_close_values(server, client):
    for build in range(40, 47):
        client.call("Ingest/Push", inference_times_ns=[1], labels={"build": str(build)})
    missed = server.fleetprof("runs", "--where", "build=461").stderr
    assert re.search('runs have build "41", "46", .* and 2 more', missed)
    assert "all were received outside" in server.fleetprof("runs", "--until", "1h").stderr


@pytest.mark.parametrize("device_time", [0, 4_000_000_000, 2**60])
def test_time_ranges_go_by_receipt(server, client, device_time):
    client.call("Ingest/Push", payload=MLP, context={"device_time": {"seconds": device_time}})
    assert len(server.runs("--since", "1h")) == 1
    assert server.runs("--until", "1h") == []
    assert server.runs("--since", int(time.time()) + 3600) == []


def test_following_sees_new_runs_and_resumes(client):
    following = client.stream("Query/FollowRuns", [{"selector": "model=a"}])
    start = next(following).resume_token
    for number, model in enumerate("aba"):
        client.call("Ingest/Push", id=f"r{number}", payload=MLP, labels={"model": model})
    assert [next(following).run.id for _ in range(2)] == ["r0", "r2"]
    following.cancel()
    resumed = client.stream("Query/FollowRuns", [{"resume_token": start}])
    assert [next(resumed).run.id for _ in range(4)] == ["", "r0", "r1", "r2"]
    resumed.cancel()


def test_events_are_streamed(client):
    client.call("Ingest/Push", id="a", payload=simple(1000))
    (batch,) = client.stream("Query/StreamEvents", [{"id": "a"}])
    assert [(e.name, e.value, e.self_value, e.parent) for e in batch.events] == [
        ("native_call_add.out", 978, 978, 1),
        ("OPERATOR_CALL", 980, 2, 2),
        ("Method::execute", 1000, 20, -1),
    ]
    client.fails("NOT_FOUND", "Query/GetRun", id="b")


def test_health_and_reflection_are_standard(client):
    serving = b"\x08\x01"
    check = client.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"") == check(b"\x0a\x13fleetprof.v1.Ingest") == serving
    reflect = client.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    list_services, describe = b"\x3a\x01*", b"\x22\x13fleetprof.v1.Ingest"
    health = b"\x22\x15grpc.health.v1.Health"
    listed, described, checks = reflect(iter([list_services, describe, health]))
    assert b"NOT_SERVING" in checks
    assert b"fleetprof.v1.Query" in listed
    assert b"PushStream" in described


def test_curl_pushes_and_http_answers_as_grpc_does(server):
    url = f"{server.url}/api/v1/push?model=mlp&label=rack=3&time_unit=ns"
    command = ["curl", "-sS", "--noproxy", "*", "--data-binary", f"@{SAMPLES}/mlp_x10.etdp", url]
    run = json.loads(subprocess.check_output(command))["run"]
    assert run["labels"] == {"model": "mlp", "rack": "3"}
    assert server.api(f"GetRun?id={run['id']}") == server.answer("show", run["id"])
    assert server.api("ListRuns?selection.selector=rack=3&selection.since=1h")["runs"] == [run]
    assert server.api("ListRuns?selection.selector=rack=4")["runs"] == []
    assert server.http(f"/api/v1/DownloadRun?id={run['id']}")[2] == MLP
    body = json.dumps({"label": "rack"}).encode()
    assert json.loads(server.http("/api/v1/ListLabelValues", body)[2])["values"] == ["3"]
    status, _, body = server.http("/api/v1/ListRuns?colour=red")
    assert (status, json.loads(body)["code"]) == (400, "INVALID_ARGUMENT")


def test_an_http_push_does_not_make_a_label_of_attach(server):
    status, _, body = server.http("/api/v1/push?attach=mlp.pte", MLP)
    assert status == 400
    assert b"fleetprof attach" in body


def test_metrics_count_what_was_pushed(server, client):
    labels = {"model": 'a"\\\nb', "device": "d1", "device_type": "t", "build": "41"}
    client.call("Ingest/Push", payload=MLP, labels=labels)
    client.call("Ingest/Push", id="x", labels=labels, context={"outcome": {"result": 2}})
    client.fails("INVALID_ARGUMENT", "Ingest/Push", payload=b"junk")
    text = server.http("/metrics")[2]
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)
    assert b'build="' not in text

    def total(name, holding=""):
        return server.total(f"fleetprof_{name}", holding)

    assert total("inference_duration_seconds_count", "steady") == 9
    assert total("inference_duration_seconds_count", "first") == 1
    assert total("load_duration_seconds_count") == total("failed_runs_total") == 1
    assert total("ingest_runs_total", "accepted") == 2
    assert total("ingest_runs_total", "refused") == 1
    assert total("ingest_bytes_total") == len(MLP)
    assert total("operator_time_seconds_total", "addmm") > 0
    assert total("device_last_seen_timestamp_seconds", "d1") == pytest.approx(time.time(), abs=600)


def test_series_are_capped(server, client):
    runs = [{"run": {"inference_times_ns": [5], "labels": {"model": str(n)}}} for n in range(1100)]
    assert {answer.code for answer in client.stream("Ingest/PushStream", runs)} == {0}
    counts = {k: v for k, v in server.metrics().items() if "inference_duration_seconds_count" in k}
    assert (len(counts), sum(counts.values())) == (1001, 1100)
    assert [v for k, v in counts.items() if "__overflow__" in k] == [100]
