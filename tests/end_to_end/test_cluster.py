"""Several servers on PostgreSQL and S3."""

import contextlib
import gzip
import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from devices import dump, spool_status, stored, write_dumps
from engines import BUCKET, PASSWORD, SECRET, Seaweed
from harness import (
    ANY_PORTS,
    BIN,
    ROOT,
    SAMPLES,
    Daemon,
    Server,
    answer,
    environment,
    fleetprof,
    make_token,
    wait_for,
)
from ledger import KILLS, Farm
from needs import require
from repository import Repository
from rpc import Client

MLP = SAMPLES / "mlp_x10.etdp"
MOMENT = re.compile(r"[\d-]{10}T[\d:.]+Z")


@pytest.fixture(scope="module")
def seaweed():
    require(Seaweed.program(), "SeaweedFS (weed) is not installed")
    with Seaweed() as running:
        yield running


@pytest.fixture
def settings(postgres, seaweed):
    place = {"FLEETPROF_STORE": postgres.new_database(), "FLEETPROF_BLOBS": seaweed.new_prefix()}
    return seaweed.env | place


@pytest.fixture
def servers(tmp_path, settings):
    with contextlib.ExitStack() as running:
        yield [running.enter_context(Server(tmp_path / name, env=settings)) for name in "abc"]


def ready(server):
    return server.http("/readyz")[0] == 200


def without_times(value):
    """An answer less the moments at which its runs arrived."""
    if isinstance(value, list):
        return [without_times(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {k: v for k, v in value.items() if not (isinstance(v, str) and MOMENT.fullmatch(v))}
    return {key: without_times(item) for key, item in kept.items()}


def test_the_corpus_gives_the_same_answers_and_bytes_on_every_engine(
    tmp_path, corpus, postgres, settings
):
    files = sorted(corpus.glob("etdump/*.etdp")) + sorted(corpus.glob("public/*.etdp"))
    files += [p for p in sorted(corpus.glob("chrome/*.json*")) if ".expected" not in p.name]

    def everything(name, env):
        with Server(tmp_path / name, env=env) as server:
            runs = [(path, server.push(path, "--model", path.stem)[0]["id"]) for path in files]
            for build in ("base", "slow"):
                dumps = sorted(corpus.glob(f"etdump/regression/{build}_*.etdp"))
                server.push(*dumps, "--model", "convnet", "--build", build, "--device", "one")
            named = dict(runs)[corpus / "etdump/convnet_x10.etdp"]
            files_of_program = [corpus / f"bundled/convnet.{end}" for end in ("pte", "etrecord")]
            server.fleetprof("attach", *files_of_program, "--where", "model=convnet_x10")
            assert server.answer("show", named)["run"]["artifacts"]
            seen = {}
            for path, run_id in runs:
                assert server.http(f"/api/v1/DownloadRun?id={run_id}")[2] == path.read_bytes()
                seen[path.name] = server.api(f"GetRun?id={run_id}")
            for form in ("chrome", "pprof", "csv"):
                server.fleetprof("export", named, "--to", form, "-o", tmp_path / f"{name}.out")
                seen[form] = (tmp_path / f"{name}.out").read_bytes()
            # A profile is dated at its run's receipt, in field 9.
            profile = gzip.decompress(seen["pprof"])
            seen["pprof"] = re.sub(rb"\x48[\x80-\xff]{8}[\x00-\x7f]", b"", profile)
            sides = ("--base", "build=base", "--head", "build=slow")
            seen["compare"] = server.answer("compare", *sides, status=1)
            seen["ops"] = server.answer("ops", "--where", "model=convnet", "--by", "build")
            seen["runs"] = server.runs()
            assert answer("admin", "check", "--data", server.data)["problems"] == []
            return without_times(seen)

    expected = everything("sqlite", {})
    assert len(expected["runs"]) == len(files) + 20
    for name, env in (("postgres", {"FLEETPROF_STORE": postgres.new_database()}), ("s3", settings)):
        for key, value in everything(name, env).items():
            assert value == expected[key], (name, key)


def test_any_server_takes_any_call_and_a_run_counts_once(servers):
    a, b, c = servers
    news = Client(c.address).stream("Query/FollowRuns", [{}])
    next(news)
    with ThreadPoolExecutor(3) as pool:
        for number in range(10):
            answers = pool.map(lambda s, n=number: s.http("/api/v1/push?model=m", dump(n)), servers)
            duplicates = [json.loads(body)["duplicate"] for _, _, body in answers]
            assert sorted(duplicates) == [False, True, True]
    assert [next(news).run.id for _ in range(10)] == [run["id"] for run in a.runs()][::-1]
    news.cancel()
    metrics = [server.metrics() for server in servers]
    for name in ("fleetprof_runs_total{", 'fleetprof_ingest_runs_total{result="accepted"}'):
        assert sum(v for m in metrics for k, v in m.items() if k.startswith(name)) == 10
    assert "fleetprof_store_disk_free_bytes" not in metrics[0]

    # What one server has summed up is not outdated by what another does.
    def inferences():
        return b.answer("ops", "--where", "model=m")["operators"][0]["count"]

    before = inferences()
    a.http("/api/v1/push?model=m&build=x", dump(10))
    assert inferences() == before * 11 // 10
    c.fleetprof("admin", "delete", "--where", "build=x")
    assert inferences() == before


def test_servers_share_commits_and_make_one_record(servers, tmp_path):
    a, b, c = servers
    repo = Repository(tmp_path / "repo")
    good, bad = repo.commit("good"), repo.commit("bad")
    a.fleetprof("builds", "record", "--repo", repo.folder)
    for build, folder in [(bad, "slow"), (good, "base")]:
        b.push(SAMPLES / folder, "--build", build, "--branch", "main")
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda one: one.answer("regressions", "--all", status=1), servers))
    assert found == [found[0]] * 3
    assert [(one["id"], one["commit"]) for one in found[0]["regressions"]] == [(1, bad)]
    c.fleetprof("regressions", "accept", 1, "--reason", "Agreed")
    a.fleetprof("regressions")


def test_tokens_hold_on_every_server(servers, settings):
    a, b, _ = servers
    secret = answer("admin", "token", "create", "ci", "--role", "read", env=settings)["secret"]
    bearer = {"Authorization": f"Bearer {secret}"}
    for server in servers:
        wait_for(lambda s=server: s.http("/api/v1/ListRuns")[0] == 401)
        assert server.http("/api/v1/ListRuns", headers=bearer)[0] == 200
    again = fleetprof(
        "admin", "token", "create", "ci", "--role", "read", "--data", a.data, status=2
    )
    assert "there is a token named ci" in again.stderr
    fleetprof("admin", "token", "revoke", "ci", "--data", a.data)
    wait_for(lambda: b.http("/api/v1/ListRuns", headers=bearer)[0] == 401)
    assert a.stop() == 0
    assert "holds no store" in fleetprof("admin", "check", "--data", a.data, status=2).stderr


@pytest.mark.parametrize("name", ["postgres", "seaweed"])
def test_an_outage_is_retried_and_ends_without_a_restart(tmp_path, request, settings, name):
    engine = request.getfixturevalue(name)
    dumps, spool = tmp_path / "dumps", tmp_path / "spool"
    owed = write_dumps(dumps, [0])
    with (
        Server(tmp_path / "data", env=settings) as server,
        Daemon(tmp_path / "log", "watch", dumps, "--spool", spool, "--server", server.address),
    ):
        wait_for(lambda: stored(server) == owed and spool_status(spool)["spool_runs"] == 0)
        engine.crash()
        try:
            wait_for(lambda: not ready(server))
            Client(server.address).fails("UNAVAILABLE", "Ingest/Push", payload=dump(1))
            assert server.http("/healthz")[0] == 200
            assert server.metrics()["fleetprof_store_writable"] == 0
            owed = sorted(owed + write_dumps(dumps, [2, 3]))
            wait_for(lambda: spool_status(spool)["spool_runs"] == 2)
        finally:
            engine.start()
        wait_for(lambda: ready(server))
        wait_for(lambda: stored(server) == owed)
    assert PASSWORD not in server.log.read_text() and SECRET not in server.log.read_text()


def test_kills_and_restarts_lose_and_double_nothing(tmp_path, servers, postgres, seaweed):
    with Farm(tmp_path, servers) as farm:

        def restart(engine):
            # The farm's dumps share a skeleton, so these keep the bucket busy.
            def push(number):
                event = {"name": "op", "ph": "X", "pid": 1, "tid": 1, "ts": 0, "dur": number + 1}
                trace = json.dumps([event]).encode()
                server = servers[number % 3]
                wait_for(lambda: server.http("/api/v1/push?label=kind=trace", trace)[0] == 200)
                return trace

            with ThreadPoolExecutor(3) as pool:
                pushed = pool.map(push, range(len(traces), len(traces) + 60))
                farm.pause(0.1)
                engine.crash()
                engine.start()
                traces.extend(pushed)
            wait_for(lambda: all(map(ready, servers)))

        def restart_postgres():
            restart(postgres)

        def restart_seaweed():
            restart(seaweed)

        traces = []
        farm.shake(min(KILLS, 50), [restart_postgres, restart_seaweed])
        ids = [run["id"] for run in servers[0].runs("--where", "kind=trace")]
        originals = [servers[1].http(f"/api/v1/DownloadRun?id={run_id}")[2] for run_id in ids]
        assert sorted(originals) == sorted(traces)
        servers[2].fleetprof("admin", "delete", "--where", "kind=trace")
        farm.audit()


def test_a_wrong_setting_stops_the_start_and_shows_no_secret(tmp_path, settings, postgres, seaweed):
    def refusal(**changes):
        flags = ("--data", tmp_path / "data", *ANY_PORTS)
        done = fleetprof("serve", *flags, env=settings | changes, status=2)
        assert not any(word in done.stdout + done.stderr for word in (PASSWORD, SECRET, "hush"))
        return done.stderr

    url = settings["FLEETPROF_STORE"]
    assert "password authentication failed" in refusal(
        FLEETPROF_STORE=url.replace(PASSWORD, "hush")
    )
    assert "does not exist" in refusal(FLEETPROF_STORE=postgres.url("absent"))
    for wrong in (url.replace(PASSWORD, "hush%zz"), url.replace("postgres:", "mysql:")):
        assert "must look like postgres://" in refusal(FLEETPROF_STORE=wrong)
    assert "%40" in refusal(FLEETPROF_STORE=url.replace(PASSWORD, "a@hush"))
    assert "check AWS_ACCESS_KEY_ID" in refusal(AWS_SECRET_ACCESS_KEY="hush")
    assert "needs AWS_ACCESS_KEY_ID" in refusal(AWS_ACCESS_KEY_ID="")
    assert "bucket does not exist" in refusal(FLEETPROF_BLOBS="s3://absent/farm")
    assert "must look like s3://" in refusal(FLEETPROF_BLOBS=f"s3://key:hush@{BUCKET}")
    assert "needs a store in PostgreSQL" in refusal(FLEETPROF_STORE="")
    with Server(tmp_path / "data", env=settings):
        pass
    assert "name it with --blobs" in refusal(FLEETPROF_BLOBS="")
    assert "does not hold this database's blobs" in refusal(FLEETPROF_BLOBS=seaweed.new_prefix())


def test_a_copy_of_the_database_is_kept_off_the_bucket(tmp_path, settings, postgres, seaweed):
    with Server(tmp_path / "data", env=settings) as server:
        (run,) = server.push(MLP)
    original = settings["FLEETPROF_STORE"].rpartition("/")[2]
    postgres.sql(f"CREATE DATABASE clone TEMPLATE {original} OWNER fleetprof")
    clone = settings | {"FLEETPROF_STORE": postgres.url("clone")}
    serve = "serve", "--data", tmp_path / "data", *ANY_PORTS
    said = fleetprof(*serve, env=clone, status=2).stderr

    seaweed.request("DELETE", "/" + re.search(r"delete the object (\S+)", said)[1])
    with Server(tmp_path / "data", env=clone) as server:
        server.fleetprof("show", run["id"])
    assert "is a copy" in fleetprof(*serve, env=settings, status=2).stderr


def test_a_database_on_another_machine_must_offer_tls(postgres):
    # The name is never looked up, since the address is given.
    url = postgres.new_database().replace("127.0.0.1", "db.invalid") + "?hostaddr=127.0.0.1"
    create = "admin", "token", "create", "ci", "--role", "read", "--store"
    assert "sslmode=disable" in fleetprof(*create, url, status=2).stderr
    fleetprof(*create, url + "&sslmode=disable")


def test_check_finds_what_the_bucket_has_lost(tmp_path, settings, seaweed):
    with Server(tmp_path / "data", env=settings) as server:
        (run,) = server.push(MLP)
        server.fleetprof("show", run["id"])
        prefix = settings["FLEETPROF_BLOBS"].rpartition("/")[2]
        listing = seaweed.request("GET", f"?list-type=2&prefix={prefix}%2F")[1].decode()
        (key,) = (part.partition("<")[0] for part in listing.split("<Key>") if ".0</Key>" in part)
        seaweed.request("PUT", "/" + key, b"rotten")
        (problem,) = server.answer("admin", "check", status=1)["problems"]
        assert run["id"] in problem and "checksum" in problem
        seaweed.request("DELETE", "/" + key)
        (problem,) = server.answer("admin", "check", status=1)["problems"]
        assert key in problem


def test_copy_goes_to_the_cluster_and_back(tmp_path, settings, seaweed):
    def content(server):
        found = [server.runs(), server.answer("show", server.runs()[0]["id"])]
        return [*found, {k: v for k, v in server.metrics().items() if "last_seen" in k}]

    write_dumps(tmp_path / "dumps", range(700))
    with Server(tmp_path / "one") as server:
        server.push(tmp_path / "dumps", "--device", "phone")
        server.push(MLP, "--attach", SAMPLES / "mlp.bpte")
        expected = content(server)
        busy = fleetprof("admin", "copy", "--from", server.data, "--to", tmp_path / "no", status=2)
        assert "in use" in busy.stderr
    url, blobs = settings["FLEETPROF_STORE"], settings["FLEETPROF_BLOBS"]
    there = ["admin", "copy", "--from", tmp_path / "one", "--to", url, "--to-blobs", blobs]
    with subprocess.Popen(
        [BIN / "fleetprof", *there],
        stderr=subprocess.PIPE,
        text=True,
        env=environment(**seaweed.env),
    ) as first:
        assert "256 of 701 runs" in first.stderr.readline()
        first.send_signal(signal.SIGKILL)
    done = answer(*there, env=seaweed.env)
    assert done["present_count"] >= 256 and done["copied_count"] + done["present_count"] == 701
    assert (done["verified_count"], done["artifact_count"]) == (701, 1)
    with Server(tmp_path / "two", env=settings) as server:
        assert content(server) == expected
    secret = answer("admin", "token", "create", "ci", "--role", "read", env=settings)["secret"]
    back = ["admin", "copy", "--from", url, "--from-blobs", blobs, "--to", tmp_path / "three"]
    assert "Verified 701 runs and 1 artifact" in fleetprof(*back, env=seaweed.env).stdout
    with Server(tmp_path / "three") as server:
        assert server.http("/api/v1/ListRuns")[0] == 401
        assert server.runs(env={"FLEETPROF_TOKEN": secret}) == expected[0]
    typo = fleetprof("admin", "copy", "--from", tmp_path / "on", "--to", tmp_path / "x", status=2)
    assert "holds no store" in typo.stderr


def test_the_kubernetes_settings_start_a_server_that_passes_its_probes(tmp_path, settings):
    folder = ROOT / "deploy" / "kubernetes"
    names = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    objects = [o for name in names for o in yaml.safe_load_all((folder / name).read_text())]
    (pod,) = (o["spec"]["template"] for o in objects if o["kind"] == "Deployment")
    (container,) = pod["spec"]["containers"]
    ports = {port["name"] for port in container["ports"]}
    for service in (o["spec"] for o in objects if o["kind"] == "Service"):
        assert service["selector"].items() <= pod["metadata"]["labels"].items()
        assert {port["targetPort"] for port in service["ports"]} <= ports
    flags = fleetprof("serve", "--help").stdout
    for variable in container["env"]:
        assert "--" + variable["name"].removeprefix("FLEETPROF_").lower().replace("_", "-") in flags
    with Server(tmp_path / "data", env=settings) as server:
        make_token(server.data, "ci", "read")
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert server.http(container[probe]["httpGet"]["path"])[0] == 200


def test_a_bucket_on_loopback_is_not_reached_through_a_proxy(tmp_path, settings, dead):
    proxy = {"http_proxy": f"http://{dead}", "no_proxy": "", "NO_PROXY": ""}
    with Server(tmp_path / "data", env=settings | proxy) as server:
        assert len(server.push(MLP)) == 1
