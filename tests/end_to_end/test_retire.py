"""A silent device is listed and alerted on until it is retired."""

import time

from harness import SAMPLES

DUMP = SAMPLES / "mlp_x10.etdp"


def listed(server, *args):
    return {one["device"]: one for one in server.answer("devices", *args)["devices"]}


def watched(server):
    prefix = 'fleetprof_device_last_seen_timestamp_seconds{device="'
    names = (name.removeprefix(prefix) for name in server.metrics() if name.startswith(prefix))
    return {name.split('"')[0] for name in names}


def test_retired_device_keeps_its_runs_and_returns_when_it_reports(server):
    for device in ("a", "b"):
        server.push(DUMP, "--model", "mlp", "--device", device, "--build", 1)
    refused = server.fleetprof("admin", "device", "retire", "a", "bb", status=2)
    assert "bb" in refused.stderr
    assert set(listed(server)) == watched(server) == {"a", "b"}

    server.fleetprof("admin", "device", "retire", "a")
    server.stop()
    server.start()
    assert set(listed(server)) == watched(server) == {"b"}
    assert listed(server, "a")["a"]["retired"]
    assert len(server.runs("--where", "device=a")) == 1

    server.push(DUMP, "--model", "mlp", "--device", "a", "--build", 2)
    assert set(listed(server)) == watched(server) == {"a", "b"}


def test_silent_device_is_listed_whatever_the_time_range(server):
    server.push(DUMP, "--model", "mlp", "--device", "quiet")
    server.push(DUMP, "--model", "other", "--device", "unrelated")
    time.sleep(2.1)
    found = listed(server, "--where", "model=mlp", "--since", "1s", "--silent-after", "1s")
    assert list(found) == ["quiet"]
    assert found["quiet"]["silent"]
