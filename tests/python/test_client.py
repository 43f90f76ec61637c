import random
import signal
import socket
from datetime import datetime, timedelta
from pathlib import Path

import dumps
import fleetprof
import harness
import pytest
from fleetprof.v1.devices_pb2 import ListDevicesRequest, ListDevicesResponse
from fleetprof.v1.run_pb2 import Context, MetricValues
from google.protobuf.json_format import ParseDict
from harness import SAMPLES, Server

MLP = SAMPLES / "mlp_x10.etdp"
pytestmark = pytest.mark.filterwarnings("ignore::fleetprof.ServerWarning")


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_answers_are_those_of_the_command_line(server, client):
    for build, folder in ((1, "base"), (2, "slow")):
        for path in sorted((SAMPLES / folder).glob("*.etdp")):
            run = client.push(path, {"model": "convnet", "build": build, "device": "a"})

    def same(answer, *command, status=0):
        assert answer == ParseDict(server.answer(*command, status=status), type(answer)())

    compared = client.compare(base={"build": 1}, head="build=2")
    assert compared.verdict == fleetprof.Verdict.VERDICT_REGRESSED
    same(compared, "compare", "--base=build=1", "--head=build=2", status=1)
    name = compared.operators[0].name
    same(client.trend(operator=name, by="build"), "trend", "--operator", name, "--by=build")
    same(client.show(run.id[:12]), "show", run.id)
    (regression,) = harness.wait_for(client.regressions)
    assert (regression.build, regression.metric[:7]) == ("2", "latency")
    devices = client.call("Query/ListDevices", ListDevicesRequest(), ListDevicesResponse).devices
    assert [device.device for device in devices] == ["a"]

    Path("fleetprof.toml").write_text('[metrics]\nlatency = { margin = "90%" }')
    assert client.compare(base="build=1", head="build=2").margin == 0.9
    Path("bad.toml").write_text("margn = 1")
    with pytest.raises(fleetprof.InvalidRequest, match="bad.toml.*margn"):
        client.trend(policy="bad.toml")


def test_a_push_in_pieces_is_stored_once_and_whole(server, client):
    events = [dumps.span(f"{i}" * 10_000, 2 * i + 2, 2 * i + 3) for i in range(200)]
    payload = dumps.dump(dumps.inference(1, 999, *events))
    assert len(payload) > 4 << 20
    run = client.push(payload)
    assert client.push(payload).id == run.id
    back = server.fleetprof("export", run.id, "--to=original", "-o", "-", text=False).stdout
    assert back == payload

    context = Context(metrics=[MetricValues(name="accuracy", values=[0.9], better="higher")])
    assert client.push(labels={"model": "m"}, context=context).metrics[0].p50 == 0.9


def test_runs_come_page_by_page_and_by_time(client):
    ids = [client.push(dumps.simple(1000 + i)).id for i in range(7)]
    assert [run.id for run in client.runs(page_size=2)] == ids[::-1]
    assert len(list(client.runs(since=timedelta(hours=1), until=datetime.now()))) == 7
    assert not list(client.runs(until=timedelta(hours=1)))
    with pytest.raises(TypeError, match="timedelta"):
        next(client.runs(since="7d"))


def test_any_label_value_selects_its_own_run(client):
    chance = random.Random(1)
    values = {"<" + "".join(chance.choices("\"\\,={}'`~é a", k=5)) + ">" for _ in range(30)}
    for value in values:
        client.push(MLP, {"note": value})
    for value in values:
        assert [run.labels["note"] for run in client.runs({"note": value})] == [value]


def test_errors_name_their_cause(server, client, closed_port):
    Path("junk.etdp").write_bytes(b"\0junk" * 9)
    with pytest.raises(fleetprof.InvalidRequest, match="junk.etdp"):
        client.push("junk.etdp")
    with pytest.raises(fleetprof.NotFound, match="abcdef"):
        client.show("abcdef")
    with pytest.raises(fleetprof.InvalidRequest, match="quote"):
        client.events('model="a')
    with pytest.raises(fleetprof.Unavailable, match=closed_port):
        fleetprof.Client(closed_port).regressions()
    with pytest.raises(ValueError, match="HOST:PORT"):
        fleetprof.Client(server.url)


def test_a_server_that_hangs_meets_the_deadline(server, client):
    client.timeout = 0.2
    server.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(fleetprof.DeadlineExceeded, match="ListRuns in 0.2 s"):
            next(client.runs())
        with pytest.raises(fleetprof.DeadlineExceeded):
            client.events(timeout=0.2)
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_a_server_that_is_down_is_passed_over_and_an_overload_waited_out(tmp_path, closed_port):
    with Server(tmp_path / "data", "--max-rate", 10) as server:
        client = fleetprof.Client(f"{closed_port},{server.address}")
        ids = {client.push(dumps.simple(1000 + i)).id for i in range(30)}
        assert {run.id for run in client.runs(page_size=3)} == ids


def test_tls_and_tokens(tmp_path, monkeypatch):
    for name in ("server", "client"):
        harness.certificate(tmp_path, name)
    flags = "--tls-cert=server.pem", "--tls-key=server.key", "--tls-client-ca=client.pem"
    tls = fleetprof.Tls("server.pem", "client.pem", "client.key")
    with Server(tmp_path / "data", *flags) as server:
        made = harness.fleetprof("admin", "token", "create", "ci", "--role=push", "--data=data")
        for wrong in (False, True, fleetprof.Tls("server.pem")):
            with pytest.raises(fleetprof.Unavailable, match="TLS"):
                fleetprof.Client(server.address, token=made.stdout, tls=wrong).push(MLP)
        with pytest.raises(fleetprof.AccessDenied, match="needs a token"):
            fleetprof.Client(server.address, tls=tls).push(MLP)

        monkeypatch.setenv("FLEETPROF_SERVER", server.address)
        monkeypatch.setenv("FLEETPROF_TOKEN", made.stdout)
        for name, path in vars(tls).items():
            monkeypatch.setenv(f"FLEETPROF_TLS_{name.upper()}", path)
        assert fleetprof.Client().push(MLP).id
        with pytest.raises(fleetprof.AccessDenied, match="needs read"):
            fleetprof.Client().samples()


def test_a_token_is_not_sent_in_the_clear_to_another_machine(server):
    # This server of ours, under a spelling that the client does not know for loopback.
    with pytest.raises(fleetprof.AccessDenied, match="unencrypted"):
        fleetprof.Client(f"ipv4:{server.address}", token="secret")
