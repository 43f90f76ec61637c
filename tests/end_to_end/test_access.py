"""Tokens, TLS, and what a server refuses by default."""

import base64
import json
import ssl
import urllib.error

import grpc
import pytest
from harness import ROOT, SAMPLES, Server, certificate, fleetprof, make_token
from rpc import METHODS, Client

MLP = SAMPLES / "mlp_x10.etdp"
ROLES = ("push", "read", "admin", "push,read")
RPCS = {
    "push": """Ingest: Push PushStream FindMissingArtifacts UploadArtifact Attach Heartbeat
        RecordBuild""",
    "read": """Query: ListRuns FollowRuns ListLabelValues GetRun StreamEvents DownloadRun
        DownloadArtifact ExportRun Compare MeasureNoise ListOperators GetTrend ListDevices
        GetOverview Verify ListCalls GetPolicy ListBuilds ListRegressions CountRuns ListCommits
        GetCaller StreamEventTable StreamSampleTable""",
    "admin": """Admin: CreateToken ListTokens RevokeToken DeleteRuns BackUp CheckStore SetPolicy
        RebuildSummaries
        RetireDevices AcceptRegression""",
}
NEEDED = {
    f"{text.split(':')[0]}/{method}": role
    for role, text in RPCS.items()
    for method in text.split()[1:]
}
ROUTES = {
    "/healthz": None,
    "/readyz": None,
    "/metrics": "read",
    "/": None,
    "/api/v1/push": "push",
    "/api/v1/push-files": "push",
}
ADMIN_OVER_HTTP = ("AcceptRegression", "RetireDevices")


@pytest.fixture
def tokens(server):
    return {role: make_token(server.data, role, role) for role in ROLES}


def refusal(role, needed):
    """The gRPC and HTTP statuses for a role that is not enough."""
    if needed is None or {needed, "admin"} & set((role or "").split(",")):
        return None, None
    return ("PERMISSION_DENIED", 403) if role in ROLES else ("UNAUTHENTICATED", 401)


def test_the_table_lists_every_rpc_and_route():
    assert set(NEEDED) == set(METHODS)
    source = (ROOT / "server/transport/http_routes.cc").read_text()
    routes = {word.split('"')[0] for word in source.split('path == "')[1:]}
    routes |= {"/api/v1/" + word.split('"')[0] for word in source.split('name == "')[1:]}
    assert routes == set(ROUTES)


@pytest.mark.parametrize("role", [None, "unknown", *ROLES])
def test_each_role_on_every_rpc_and_route(server, tokens, role):
    secret = tokens.get(role, role)
    client = Client(server.address, secret)
    for name, needed in NEEDED.items():
        answers, code = client.stream(name, [{}]), None
        try:
            next(answers, None)
        except grpc.RpcError as error:
            code = error.code().name
        answers.cancel()
        assert code != "UNIMPLEMENTED", name
        denied = code if code in ("PERMISSION_DENIED", "UNAUTHENTICATED") else None
        assert denied == refusal(role, needed)[0], name

    queries = {f"/api/v1/{n[6:]}?x=1": "read" for n in NEEDED if n.startswith("Query/")}
    page = {f"/{path.name}": None for path in (ROOT / "server/web/page").glob("*.*")}
    headers = {"Authorization": f"Bearer {secret}"} if secret else {}
    changes = {f"/api/v1/{name}": "admin" for name in ADMIN_OVER_HTTP}
    for path, needed in (ROUTES | queries | page | changes).items():
        status = server.http(path, b"x" if needed in ("push", "admin") else None, headers)[0]
        assert status != 404, path
        assert (status if status in (401, 403) else None) == refusal(role, needed)[1], path
    for name in NEEDED:
        if not name.startswith("Query/") and not name.endswith(ADMIN_OVER_HTTP):
            assert server.http("/api/v1/" + name.split("/")[1], b"{}", headers)[0] == 404


def test_a_token_can_be_a_password(server, tokens):
    assert "Basic" in server.http("/metrics")[1]["WWW-Authenticate"]
    assert "WWW-Authenticate" not in server.http("/metrics", headers={"X-Requested-With": "x"})[1]
    pair = base64.b64encode(f"anyone:{tokens['read']}".encode()).decode()
    assert server.http("/metrics", headers={"Authorization": f"Basic {pair}"})[0] == 200


def test_a_token_has_the_roles_that_it_was_given(server):
    secret = make_token(server.data, "ci", "READ", "--role", "push, read")
    _, _, body = server.http("/api/v1/GetCaller", headers={"Authorization": f"Bearer {secret}"})
    token = json.loads(body)["token"]
    assert (token["name"], token["roles"]) == ("ci", ["ROLE_PUSH", "ROLE_READ"])
    assert "push,read" in fleetprof("admin", "token", "list", "--data", server.data).stdout
    create = "admin", "token", "create", "other", "--data", server.data, "--role"
    assert '"write" is not' in fleetprof(*create, "read,write", status=2).stderr
    assert "one role" in fleetprof(*create, "push,read", "--device", "d", status=2).stderr


def test_a_link_changes_nothing(server):
    for name in ADMIN_OVER_HTTP:
        assert server.http(f"/api/v1/{name}")[0] == 405
        assert server.http(f"/api/v1/{name}", b"{}", {"Sec-Fetch-Site": "cross-site"})[0] == 403


def test_secrets_are_neither_stored_nor_logged(server, tokens):
    server.push(MLP, env={"FLEETPROF_TOKEN": tokens["push"]})
    server.fleetprof("runs", env={"FLEETPROF_TOKEN": tokens["push"]}, status=2)
    assert server.stop() == 0
    for path in [server.log, *filter(lambda p: p.is_file(), server.data.rglob("*"))]:
        assert not any(secret.encode() in path.read_bytes() for secret in tokens.values())


def test_a_revoked_token_ends_its_calls_and_stays_revoked(server, tokens):
    following = Client(server.address, tokens["read"]).stream("Query/FollowRuns", [{}])
    next(following)
    server.fleetprof("admin", "token", "revoke", "read", env={"FLEETPROF_TOKEN": tokens["admin"]})
    with pytest.raises(grpc.RpcError, match="revoked"):
        next(following)
    server.kill()
    server.start()
    assert "revoked" in Client(server.address, tokens["read"]).fails(
        "UNAUTHENTICATED", "Query/ListRuns"
    )


def test_a_token_tied_to_a_device_reports_for_no_other(server):
    secret = make_token(server.data, "t", "push", "--device", "phone-1")
    env = {"FLEETPROF_TOKEN": secret}
    assert server.push(MLP, env=env)[0]["labels"] == {"device": "phone-1"}
    refused = server.fleetprof("push", MLP, "--device", "phone-2", env=env, status=2)
    assert "phone-1" in refused.stderr
    client = Client(server.address, secret)
    client.fails("PERMISSION_DENIED", "Ingest/Heartbeat", labels={"device": "phone-2"})
    headers = {"Authorization": f"Bearer {secret}"}
    assert server.http("/api/v1/push?device=phone-2", MLP.read_bytes(), headers)[0] == 403


def test_other_sites_cannot_use_a_browser_against_the_server(server):
    assert server.http("/", headers={"Host": "example.test"})[0] == 403
    for header in ({"Origin": "https://example.test"}, {"Sec-Fetch-Site": "cross-site"}):
        assert server.http("/api/v1/push", MLP.read_bytes(), header)[0] == 403
    assert server.runs() == []
    assert server.http("/api/v1/push", MLP.read_bytes(), {"Origin": server.url})[0] == 200


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        certificate(folder, name)
    return folder


def tls(keys):
    return "--tls-cert", keys / "server.pem", "--tls-key", keys / "server.key"


@pytest.mark.parametrize("needs_certificate", [False, True])
def test_tls_on_both_ports(tmp_path, keys, needs_certificate):
    flags = ["--tls-client-ca", keys / "client.pem"] if needs_certificate else []
    with Server(tmp_path / "data", *tls(keys), *flags) as server:
        server.fleetprof("runs", status=2)
        server.fleetprof("runs", "--tls-ca", keys / "stranger.pem", status=2)
        for name in (None, "stranger", "client"):
            let_in = name == "client" or not needs_certificate
            flags = ["--tls-ca", keys / "server.pem"]
            server.tls_context = ssl.create_default_context(cafile=keys / "server.pem")
            if name:
                pair = keys / f"{name}.pem", keys / f"{name}.key"
                flags += ["--tls-client-cert", pair[0], "--tls-client-key", pair[1]]
                server.tls_context.load_cert_chain(*pair)
            server.fleetprof("push", MLP, *flags, status=0 if let_in else 2)
            if let_in:
                assert len(server.api("ListRuns")["runs"]) == 1
            else:
                with pytest.raises((urllib.error.URLError, OSError)):
                    server.api("ListRuns")


def test_a_key_of_another_certificate_is_named(tmp_path, keys):
    flags = "--tls-cert", keys / "server.pem", "--tls-key", keys / "client.key"
    assert "client.key" in fleetprof("serve", "--data", tmp_path, *flags, status=2).stderr


def test_beyond_loopback_needs_tls_and_a_token(tmp_path, keys):
    # In a network namespace of its own, so that no other machine can connect.
    def start(*flags):
        server = Server(tmp_path / "data", *flags, prefix=["unshare", "--map-root-user", "--net"])
        server.address = "0.0.0.0:0"
        server.http_address = "0.0.0.0:0"
        with server:
            pass

    with pytest.raises(AssertionError, match="needs TLS .* and a token"):
        start()
    with pytest.raises(AssertionError, match="needs a token"):
        start(*tls(keys))
    start("--insecure")
    make_token(tmp_path / "data", "first", "push")
    start(*tls(keys))
