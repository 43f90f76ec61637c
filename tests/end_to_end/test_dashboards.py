"""The files in deploy/prometheus and deploy/grafana, against a real Prometheus."""

import functools
import itertools
import json
import re
import shutil
import subprocess
import time
import urllib.parse
import urllib.request

import pytest
import yaml
from engines import free_ports
from harness import ROOT, SAMPLES, TIMEOUT, Server, run, wait_for
from rpc import Client

PROMETHEUS = ROOT / "deploy" / "prometheus"
GRAFANA = ROOT / "deploy" / "grafana"
DASHBOARD = json.loads((GRAFANA / "dashboards/fleetprof.json").read_text())
PANELS = {panel["title"]: panel["targets"] for panel in DASHBOARD["panels"] if "targets" in panel}
SEEDS = itertools.count(1)


def add_runs(server):
    flags = ["--seed", next(SEEDS), "--slow-from-build", 2, "--failure-rate", 0.1]
    run("fleetprof-simulate", "--server", server.address, "--device-types", 1, *flags)
    logged = ["--attach", SAMPLES / "mlp_outputs.debug.bin", "--attach", SAMPLES / "mlp.bpte"]
    labels = ["--model", "mlp", "--device-type", "type-a", "--label", f"round={next(SEEDS)}"]
    server.push(SAMPLES / "mlp_outputs.etdp", *logged, *labels, "--test-case", 0)
    device = {"device": "type-a-1", "device_type": "type-a"}
    Client(server.address).call("Ingest/Heartbeat", labels=device, spool_runs=7, dropped_runs=1)


class Prometheus:
    def __init__(self, address, server):
        self.address = address
        self.server = server

    def get(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, timeout=TIMEOUT) as response:
            return json.load(response)["data"]

    def values(self, query):
        """Of a query as Grafana would send it with "All" chosen."""
        query = re.sub(r"\$(model|device_type)", ".*", query).replace("$__rate_interval", "1m")
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]

    def has_scraped(self, since):
        try:
            return len(self.values(f"timestamp(up == 1) > {since}")) == 2
        except OSError:
            return False


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """It scrapes one server under two names, which looks like two that share a store."""
    folder = tmp_path_factory.mktemp("prometheus")
    shutil.copytree(PROMETHEUS, folder, dirs_exist_ok=True)
    with Server(folder / "store") as server:
        config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["scrape_configs"][0]["static_configs"] = [
            {"targets": [server.http_address], "labels": {"instance": name}} for name in "ab"
        ]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        address = f"127.0.0.1:{free_ports(1)[0]}"
        command = ["prometheus", "--config.file", folder / "prometheus.yml"]
        command += ["--storage.tsdb.path", folder / "tsdb", "--web.listen-address", address]
        with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
            try:
                running = Prometheus(address, server)
                # Rates need counters that grow between two scrapes.
                for _ in range(2):
                    add_runs(server)
                    wait_for(functools.partial(running.has_scraped, time.time()))
                yield running
            finally:
                process.terminate()


def test_promtool_accepts_the_configuration_and_the_rules_pass_their_cases():
    for words in (["check", "config", "prometheus.yml"], ["test", "rules", "rules_test.yml"]):
        subprocess.run(["promtool", *words], cwd=PROMETHEUS, check=True, timeout=TIMEOUT)
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alert_rules.yml").read_text())
    cases = (PROMETHEUS / "rules_test.yml").read_text()
    assert set(alerts) == set(re.findall(r"alertname: (\w+)", cases))


@pytest.mark.parametrize("title", PANELS)
def test_each_panel_has_data(prometheus, title):
    for target in PANELS[title]:
        values = wait_for(lambda query=target["expr"]: prometheus.values(query), timeout=30)
        assert all(abs(value) < 1e18 for value in values), values


def test_each_variable_has_values(prometheus):
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        assert prometheus.get(f"label/{label}/values", **{"match[]": series})


def test_each_rule_runs_on_series_that_exist(prometheus):
    def rules():
        return [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]

    wait_for(lambda: all(rule["health"] == "ok" for rule in rules()), timeout=30)
    for rule in rules():
        prometheus.values(rule["query"])
        for name in re.findall(r"[\w:]*fleetprof_[\w:]+", rule["name"] + " " + rule["query"]):
            wait_for(lambda name=name: prometheus.values(name), timeout=30)


def test_two_servers_count_the_fleet_once_and_their_runs_together(prometheus):
    def shows(title, expected):
        query = PANELS[title][0]["expr"]
        wait_for(lambda: prometheus.values(query) == pytest.approx(expected), timeout=30)

    server = prometheus.server
    (cell,) = (cell for cell in server.api("GetOverview")["cells"] if cell["build"])
    shows("Regressed", [1])
    shows("Latest build against the one before", [cell["change"]["change"]])
    shows("Change in the latest build", [cell["change"]["change"]])
    shows("Runs waiting on devices", [7])
    shows("Stored", [server.metrics()["fleetprof_store_database_bytes"]])
    shows("Runs in the last hour", [2 * len(server.runs())])
    alert = 'ALERTS{alertname="FleetprofLatencyStep",model="convnet"}'
    wait_for(lambda: prometheus.values(alert) == [1], timeout=30)


def test_grafana_is_provisioned_with_the_data_source_that_the_dashboard_names():
    sources = yaml.safe_load((GRAFANA / "provisioning/datasources/fleetprof.yml").read_text())
    chosen = DASHBOARD["templating"]["list"][0]["current"]["value"]
    assert [source["uid"] for source in sources["datasources"]] == [chosen]
