"""`fleetprof doctor`, with one thing wrong at a time."""

import pytest
from devices import write_sysfs
from harness import SAMPLES, Server, answer, certificate, fleetprof
from rpc import Client

MLP = SAMPLES / "mlp_x10.etdp"


def examine(address, *flags, **options):
    """Each check's findings as one text. The exit status must agree with them."""
    found = answer("doctor", "--server", address, *flags, status=None, **options)["findings"]
    texts = {}
    for finding in found:
        state = finding["state"].removeprefix("STATE_").lower()
        remedy = finding.get("remedy", "")
        assert bool(remedy) == (state in ("failed", "warning")), finding
        line = f"{state}: {finding['detail']} -> {remedy}\n"
        texts[finding["check"]] = texts.get(finding["check"], "") + line
    assert set(texts) == {"server", "tls", "token", "policy", "devices"}
    failed = any(finding["state"] == "STATE_FAILED" for finding in found)
    fleetprof("doctor", "--server", address, *flags, status=int(failed), **options)
    return texts


def says(text, state, *words):
    return any(
        line.startswith(state) and all(word in line for word in words) for line in text.splitlines()
    )


def test_a_healthy_set_up_passes_and_is_left_as_it_was(server):
    server.push(MLP, "--device", "a")
    assert all(text.startswith("ok") for text in examine(server.address).values())
    assert len(server.runs()) == 1


def test_wrong_addresses(server, dead):
    found = examine(dead)
    assert says(found["server"], "failed", dead, "fleetprof serve")
    assert says(found["token"], "skipped")
    assert says(examine(server.http_address)["server"], "failed", "web pages", "gRPC port")
    assert says(examine(server.address, "--tls")["tls"], "failed", "the server does not")

    one_down = examine(f"{dead},{server.address}")
    assert says(one_down["server"], "failed", dead)
    assert says(one_down["server"], "ok", server.address)
    assert says(one_down["token"], "ok")


def test_tls_faults_are_told_apart(tmp_path):
    pem, key = certificate(tmp_path, "server")
    client, stranger = certificate(tmp_path, "client"), certificate(tmp_path, "stranger")
    flags = "--tls-cert", pem, "--tls-key", key, "--tls-client-ca", client[0]
    with Server(tmp_path / "data", *flags) as server:

        def tls(authority, pair):
            own = ["--tls-client-cert", pair[0], "--tls-client-key", pair[1]] if pair else []
            return examine(server.address, "--tls-ca", authority, *own)["tls"]

        assert says(tls(pem, client), "ok", "trusted until 20")
        assert says(examine(server.address)["tls"], "failed", "this client does not")
        assert says(tls(stranger[0], client), "failed", "self-signed", "--tls-ca")
        assert says(tls(pem, None), "failed", "want a client certificate")
        assert says(tls(pem, stranger), "failed", "not trust the client's")
        assert says(tls(tmp_path / "none.pem", client), "failed", "none.pem")
        assert says(tls(pem, (client[0], stranger[1])), "failed", "PEM files")


@pytest.mark.parametrize(
    ("made", "expected"),
    [({"days": 3}, ("warning", "Renew")), ({"host": "127.0.0.2"}, ("failed", "name", "127.0.0.1"))],
)
def test_a_certificate_that_ends_soon_or_is_for_another_host(tmp_path, made, expected):
    pem, key = certificate(tmp_path, "server", **made)
    with Server(tmp_path / "data", "--tls-cert", pem, "--tls-key", key) as server:
        assert says(examine(server.address, "--tls-ca", pem)["tls"], *expected)


def test_tokens(server):
    def token(secret):
        return examine(server.address, env={"FLEETPROF_TOKEN": secret})["token"]

    for role, expected in {"push": "not read", "read": "not push", "admin": "push and"}.items():
        made = fleetprof("admin", "token", "create", role, "--role", role, "--data", server.data)
        assert says(token(made.stdout.strip()), "ok", expected)
    assert says(token(""), "failed", "needs a token", "admin token create")
    assert says(token("wrong"), "failed", "not known")


def test_policies(server, tmp_path):
    server.push(MLP, "--model", "mlp")
    path = tmp_path / "fleetprof.toml"

    def policy(text):
        path.write_text(text)
        return examine(server.address, cwd=tmp_path)["policy"]

    assert says(policy('[metrics]\nlatency = { margn = "2%" }'), "failed", "line 2", "margn")
    assert says(policy('[[case]]\nwhere = "model=mpl"\nrequired = true'), "warning", "mpl")
    assert "warning" not in policy('[[case]]\nwhere = "model=mlp"\nrequired = true')
    fleetprof("admin", "policy", "set", path, "--data", server.data)
    assert says(policy(""), "warning", "the server has another")


def test_devices_are_reached_and_their_leases_given_back(server, tmp_path):
    farm, leases = tmp_path / "farm.toml", tmp_path / "leases"
    leases.mkdir()
    farm.write_text('[[device]]\nvia = "sh -c"\nname = "a"\n[[device]]\nvia = "false"\nname = "b"')
    found = examine(server.address, "--devices", farm, "--lease-dir", leases)["devices"]
    assert says(found, "ok", "a: ")
    assert says(found, "failed", "farm.toml:4: b")
    assert not list(leases.iterdir())

    battery = "class/power_supply/battery/"
    write_sysfs(tmp_path, {battery + "type": "Battery", battery + "capacity": 3})
    for flags, expected in (
        (("--sysfs", tmp_path), ("warning", "battery is at 3%")),
        (("--lease-dir", tmp_path / "none"), ("failed", "--lease-dir")),
    ):
        assert says(examine(server.address, "--via", "sh -c", *flags)["devices"], *expected)


def test_a_device_that_loses_runs_is_named(server):
    Client(server.address).call("Ingest/Heartbeat", labels={"device": "a"}, dropped_runs=4)
    assert says(examine(server.address)["devices"], "warning", "a: ", "fleetprof-agent status")
