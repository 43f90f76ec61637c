"""Runs reach the server through nginx and forward proxies, or the message says what stops them."""

import random
import ssl
import subprocess

import pytest
import yaml
from devices import dump, hashes, spool_status, stored, write_dumps
from harness import (
    BIN,
    ROOT,
    SAMPLES,
    Daemon,
    Server,
    agent,
    certificate,
    environment,
    fleetprof,
    make_token,
    wait_for,
)
from needs import require
from proxies import NGINX, ForwardProxy, Nginx

LARGE = dump(99) + random.Random(1).randbytes(3 << 20)
# It travels as a skeleton, about which the agent first asks the server.
SPLIT = dump(98) + random.Random(2).randbytes(3 << 19)


@pytest.fixture(scope="module")
def installed():
    require(NGINX, "needs nginx")


@pytest.fixture
def nginx(installed, server):
    """With its default limit of 1 MiB."""
    site = f"server {{ listen ADDRESS http2; location / {{ grpc_pass {server.address}; }} }}"
    with Nginx(site) as running:
        yield running


def watch_once(folder, address, *flags, **options):
    spool = folder.with_name("spool")
    return agent(
        "watch", folder, "--once", "--spool", spool, "--server", address, *flags, **options
    )


@pytest.mark.parametrize("large", [LARGE, SPLIT], ids=["whole", "split"])
@pytest.mark.parametrize("name", ["0.etdp", "000001x.etdp"])
def test_run_too_large_for_nginx_is_kept_and_holds_up_no_other(
    server, nginx, tmp_path, large, name
):
    owed = write_dumps(tmp_path / "dumps", range(4))
    (tmp_path / "dumps" / name).write_bytes(large)
    said = watch_once(tmp_path / "dumps", nginx.address, status=2).stderr
    assert stored(server) == owed
    assert f"{name}: it is larger than the limit on request bodies of the proxy" in said
    assert "client_max_body_size" in said
    assert spool_status(tmp_path / "spool")["spool_runs"] == 1
    agent("drain", "--once", "--spool", tmp_path / "spool", "--server", server.address)
    assert stored(server) == sorted(owed + hashes([large]))


def test_kept_run_follows_by_itself_once_the_limit_is_raised(server, nginx, tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    (folder / "large.etdp").write_bytes(LARGE)
    flags = "--spool", tmp_path / "spool", "--server", nginx.address, "--settle", "0s"
    with Daemon(tmp_path / "log", "watch", folder, *flags) as daemon:
        wait_for(lambda: daemon.said("client_max_body_size"), timeout=30)
        owed = write_dumps(folder, [1])
        wait_for(lambda: stored(server) == owed)
        assert not daemon.said("resumed")
        nginx.crash()
        nginx.site = "client_max_body_size 0;" + nginx.site
        nginx.start()
        wait_for(lambda: stored(server) == sorted(owed + hashes([LARGE])))


@pytest.mark.parametrize("sender", ["push", "watch"])
def test_runs_that_are_too_large_only_together_all_arrive(server, nginx, tmp_path, sender):
    folder = tmp_path / "dumps"
    folder.mkdir()
    payloads = [dump(n) + random.Random(n).randbytes(100_000) for n in range(40)]
    for number, payload in enumerate(payloads):
        (folder / f"{number}.etdp").write_bytes(payload)
    if sender == "push":
        fleetprof("push", folder, "--server", nginx.address)
    else:
        watch_once(folder, nginx.address)
    assert stored(server) == hashes(payloads)


@pytest.mark.parametrize("sender", ["push", "watch"])
def test_large_run_and_large_attachment_are_named(server, nginx, tmp_path, sender):
    folder = tmp_path / "dumps"
    owed = write_dumps(folder, range(3))
    (folder / "0.etdp").write_bytes((SAMPLES / "mlp_outputs.etdp").read_bytes())
    (folder / "0.fleetprof.json").write_text('{"attach": ["0.debug.bin"]}')
    tensors = (SAMPLES / "mlp_outputs.debug.bin").read_bytes()
    (folder / "0.debug.bin").write_bytes(tensors.ljust(2 << 20, b"\0"))
    (folder / "000001x.etdp").write_bytes(LARGE)
    if sender == "push":
        said = fleetprof("push", folder, "--server", nginx.address, status=2).stderr
        assert "000001x.etdp: it is larger than the limit" in said
    else:
        said = watch_once(folder, nginx.address, status=2).stderr
        assert spool_status(tmp_path / "spool")["spool_runs"] == 2
    assert "0.etdp: " in said and "client_max_body_size" in said
    assert stored(server) == owed


def test_nginx_without_its_server_is_named(server, nginx, tmp_path):
    server.kill()
    (tmp_path / "large.etdp").write_bytes(LARGE)
    for command in (["runs"], ["push", tmp_path / "large.etdp"]):
        said = fleetprof(*command, "--server", nginx.address, status=2).stderr
        assert f"the proxy at {nginx.address} answered with HTTP status 502" in said


def test_shipped_configuration_carries_all_but_administration(installed, tmp_path):
    certificate(tmp_path, "server")
    name = "fleetprof.example.com"
    with Server(tmp_path / "data", "--allow-host", name) as server:
        site = (ROOT / "deploy/nginx/fleetprof.conf").read_text()
        for shipped, here in {
            "listen 443": "listen ADDRESS",
            "/etc/fleetprof": str(tmp_path),
            "127.0.0.1:7470": server.address,
            "127.0.0.1:7471": server.http_address,
        }.items():
            site = site.replace(shipped, here)
        with Nginx(site) as nginx:
            tls = "--tls-ca", tmp_path / "server.pem"
            (tmp_path / "dumps").mkdir()
            (tmp_path / "dumps/large.etdp").write_bytes(LARGE)
            watch_once(tmp_path / "dumps", nginx.address, *tls)
            [run] = server.runs()
            export = "export", run["id"], "--to", "original", "-o", "-"
            assert fleetprof(*export, "--server", nginx.address, *tls, text=False).stdout == LARGE
            refused = fleetprof("admin", "check", "--server", nginx.address, *tls, status=2)
            assert "HTTP status 403" in refused.stderr

            server.url = "https://" + nginx.address
            server.tls_context = ssl.create_default_context(cafile=tmp_path / "server.pem")
            page = {"Host": name, "Origin": "https://" + name}
            assert server.http("/api/v1/push", SPLIT, page)[0] == 200
            assert server.http("/", headers=page)[0] == 200
            assert stored(server) == hashes([LARGE, SPLIT])


@pytest.fixture
def proxy(server, monkeypatch):
    for name in ("grpc_proxy", "https_proxy", "http_proxy", "no_grpc_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    with ForwardProxy(server.address) as running:
        yield running


@pytest.mark.parametrize("variable", ["grpc_proxy", "https_proxy", "http_proxy"])
def test_loopback_never_goes_to_a_proxy(server, proxy, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, f"http://{proxy.address}")
    owed = write_dumps(tmp_path / "dumps", [0])
    watch_once(tmp_path / "dumps", server.address)
    assert stored(server) == owed
    assert proxy.requests == []


def test_other_hosts_go_through_the_proxy_and_a_failure_names_it(server, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://me:hunter2@{proxy.address}")
    # The name is given to the proxy, and never looked up.
    fleetprof("push", SAMPLES / "mlp_x10.etdp", "--server", "farm.invalid:7470")
    assert proxy.requests[0].startswith("CONNECT farm.invalid:7470 ")
    assert "Proxy-Authorization" in proxy.requests[0]
    proxy.refuses = True
    for servers in ("farm.invalid:7470", "a.invalid:1,b.invalid:1"):
        said = fleetprof("runs", "--server", servers, status=2).stderr
        assert f"through the proxy at {proxy.address} (https_proxy)" in said
        assert "hunter2" not in said


def test_names_that_are_allowed_are_the_only_ones_on_any_address(tmp_path):
    # As in a container whose port is published on loopback. No other machine can connect.
    alone = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up; exec "$@"', "-"]
    command = yaml.safe_load((ROOT / "deploy/container/compose.yaml").read_text())
    flags = command["services"]["fleetprof"]["command"][1:]
    server = Server(tmp_path / "data", *flags, prefix=alone)
    server.http_address = "0.0.0.0:0"
    with server:
        curl = f"nsenter --target {server.process.pid} --user --net --preserve-credentials curl"
        curl += " --silent --noproxy * --output /dev/null --write-out %{http_code}"
        url = server.url.replace("0.0.0.0", "127.0.0.1")
        for host, status in {
            "localhost:7471": b"200",
            "10.0.0.1": b"200",
            "a.test": b"403",
        }.items():
            assert subprocess.check_output([*curl.split(), "-H", f"Host: {host}", url]) == status


def test_a_token_leaves_the_machine_unencrypted_only_on_request(tmp_path):
    # The address exists only in this network namespace, which has no way out.
    setup = 'ip link set lo up; ip address add 192.0.2.1/32 dev lo; exec "$@"'
    alone = ["unshare", "--map-root-user", "--net", "sh", "-c", setup, "-"]
    secret = make_token(tmp_path / "data", "ci", "read")
    server = Server(tmp_path / "data", "--insecure", prefix=alone)
    server.address = "192.0.2.1:0"
    with server:
        command = f"nsenter --target {server.process.pid} --user --net --preserve-credentials"
        command = [*command.split(), BIN / "fleetprof", "runs", "--server", server.address]
        env = environment(FLEETPROF_TOKEN=secret, no_proxy="*", no_grpc_proxy="*")
        refused = subprocess.run(command, env=env, capture_output=True, text=True)
        assert refused.returncode == 2 and "unencrypted; give --tls" in refused.stderr
        subprocess.run(command, env=env | {"FLEETPROF_INSECURE": "1"}, check=True)
