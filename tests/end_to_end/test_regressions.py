"""Records of regressions, from pushed runs to a webhook."""

import contextlib
import http.server
import json
import subprocess
import threading

import yaml
from engines import free_ports
from harness import ROOT, SAMPLES, Server, wait_for
from launches import Farm


def states(server, status):
    found = server.answer("regressions", "--all", status=status)["regressions"]
    return [(one["id"], one["state"][6:], one["metric"], one["build"]) for one in found]


def test_a_record_names_the_operator_and_outlasts_runs_and_restarts(server):
    for build, folder in [(1, "base"), (2, "slow"), (3, "slow")]:
        server.push(SAMPLES / folder, "--build", build, "--attach", SAMPLES / "convnet.etrecord")
    (found,) = server.answer("regressions", status=1)["regressions"]
    assert (found["build"], found["last_good_build"], found["latest_build"]) == ("2", "1", "3")
    assert found["operator_name"] == "native_call_convolution.out in block3.conv"
    server.fleetprof("admin", "delete", "--where", 'build=~"1|2"')
    server.stop()
    server.start()
    assert states(server, 1) == [(1, "OPEN", "latency", "2")]
    assert (
        "give a reason"
        in server.fleetprof(*"regressions accept 1 --reason".split(), " ", status=2).stderr
    )
    server.fleetprof("regressions", "accept", 1, "--reason", "A larger kernel")
    server.push(SAMPLES / "slow", "--build", 4)
    assert states(server, 0) == [(1, "ACCEPTED", "latency", "2")]
    assert server.fleetprof("regressions").stdout == "No regression is open.\n"


def test_only_watched_branches_get_records(server, tmp_path):
    farm = Farm(server)
    for branch in ("main", "release"):
        farm.launch(1, branch=branch)
    farm.crash(2, branch="main")
    farm.launch(2, 1.5, branch="release")
    assert states(server, 1) == [(1, "OPEN", "failures", "2")]
    (tmp_path / "policy.toml").write_text('watch = ["release"]')
    server.fleetprof("admin", "policy", "set", tmp_path / "policy.toml")
    assert states(server, 1) == [(1, "RETIRED", "failures", "2"), (2, "OPEN", "latency", "2")]
    for build in (3, 4, 5):
        farm.launch(build, branch="release", backend="another")
    assert states(server, 0)[1] == (2, "RETIRED", "latency", "2")


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.alerts += json.loads(self.rfile.read(int(self.headers["Content-Length"])))[
            "alerts"
        ]
        self.send_response(200)
        self.end_headers()


def test_an_alert_reaches_a_webhook_and_ends_with_its_record(tmp_path):
    hook = http.server.HTTPServer(("127.0.0.1", 0), Webhook)
    hook.alerts = []
    threading.Thread(target=hook.serve_forever, daemon=True).start()
    manager, scraper = (f"127.0.0.1:{port}" for port in free_ports(2))

    def received(status):
        steps = (one for one in hook.alerts if one["labels"]["alertname"] == "FleetprofLatencyStep")
        return [one for one in steps if one["status"] == status]

    with contextlib.ExitStack() as stack:
        stack.callback(hook.shutdown)
        server = stack.enter_context(Server(tmp_path / "data", "--public-url", "https://farm.test"))
        for name in ("recording_rules.yml", "alert_rules.yml"):
            rules = (ROOT / "deploy/prometheus" / name).read_text()
            (tmp_path / name).write_text(rules.replace("for: 5m", "for: 0s"))
        webhook = {"url": f"http://127.0.0.1:{hook.server_port}"}
        configs = {
            "prometheus": {
                "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
                "rule_files": ["*_rules.yml"],
                "alerting": {"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]},
                "scrape_configs": [
                    {
                        "job_name": "fleetprof",
                        "static_configs": [{"targets": [server.http_address]}],
                    }
                ],
            },
            "prometheus-alertmanager": {
                "route": {"receiver": "hook", "group_wait": "0s", "group_interval": "1s"},
                "receivers": [{"name": "hook", "webhook_configs": [webhook]}],
            },
        }
        for program, address, *flags in [
            ("prometheus-alertmanager", manager, "--storage.path=am", "--cluster.listen-address="),
            ("prometheus", scraper, "--storage.tsdb.path=db", "--rules.alert.resend-delay=1s"),
        ]:
            (tmp_path / f"{program}.yml").write_text(yaml.safe_dump(configs[program]))
            flags += [f"--config.file={program}.yml", f"--web.listen-address={address}"]
            process = stack.enter_context(subprocess.Popen([program, *flags], cwd=tmp_path))
            stack.callback(process.terminate)

        farm = Farm(server)
        for build, factor in [(1, 1), (2, 1.2), (3, 1.2)]:
            farm.launch(build, factor, branch="main")
        alert = wait_for(lambda: received("firing"))[0]
        assert alert["annotations"]["link"].startswith("https://farm.test/#/regression?id=")
        farm.launch(4, branch="main")
        wait_for(lambda: received("resolved"))
    assert {one["labels"]["id"] for one in received("firing")} == {"1"}
