import csv
import io
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dumps
import fleetprof
import pyarrow.parquet as pq
import pytest
from fleetprof.v1.run_pb2 import Context, MetricValues, Outcome
from harness import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::fleetprof.ServerWarning")


def assert_is_the_csv(table, done):
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert rows
    assert table.column_names == list(rows[0])
    for ours, theirs in zip(table.to_pylist(), rows, strict=True):
        for name, value in ours.items():
            text = theirs[name]
            assert value == (float(text) if isinstance(value, int | float) else text or None), name


def test_events_and_operators_are_the_command_lines_csv(server, client):
    files = "--attach", SAMPLES / "convnet.pte", "--attach", SAMPLES / "convnet.etrecord"
    server.push(SAMPLES / "convnet_x10.etdp", *files, "--model", "convnet", "--label", "rack=é")
    server.push(SAMPLES / "mobilenet_v2_xnnpack_x10.etdp", "--model", "mv2")
    exported = server.fleetprof("export", "--since=1h", "--to=csv", "-o", "-")
    assert_is_the_csv(client.events(), exported)
    for per in ("instruction", "type", "backend"):
        ranked = server.fleetprof("ops", "--per", per, "--by=rack", "--format=csv")
        assert_is_the_csv(client.operators(per=per, by=["rack"]), ranked)


def test_samples_are_each_launchs_values_and_failures(client):
    for launch, steady in enumerate((2, 3)):
        metrics = [MetricValues(name="latency", values=[9, steady, steady], unit="ms")]
        client.push(labels={"build": launch}, context=Context(metrics=metrics))
    crash = Context(launch_id="x", outcome=Outcome(result=Outcome.RESULT_FAILED))
    crashed = client.push(labels={"build": 1}, context=crash)

    frame = client.samples().to_pandas()
    latency = frame[frame.metric == "latency"]
    assert list(zip(latency.build, latency.value, strict=True)) == [("0", 2e6), ("1", 3e6)]
    assert list(frame[frame.metric == "first_inference"].value) == [9e6, 9e6]
    assert list(frame[frame.outcome == "failed"].run_id) == [crashed.id]
    assert abs(frame.receive_time.max() - datetime.now(UTC)) < timedelta(minutes=5)


def test_no_match_gives_the_columns_and_says_why(client):
    client.push(dumps.simple(), {"model": "mlp"})
    for table in (client.events, client.samples, client.operators):
        with pytest.warns(fleetprof.ServerWarning, match="mlp"):
            frame = table("model=mpl").to_pandas()
        assert frame.empty
        assert list(frame.columns) == table().column_names


def test_many_batches_make_one_frame_and_one_parquet_file(client):
    for build in range(3):
        client.push(dumps.shared_tables(500, 200, name=f"event {build}"), {"build": build})
    table = client.events()
    assert table["name"].num_chunks > 2
    counts = table.to_pandas().groupby(["build", "name"], observed=True).size()
    assert counts.to_dict() == {(f"{i}", f"event {i}"): 100_000 for i in range(3)}
    assert fleetprof.write_parquet(client.stream("events"), "events.parquet") == 300_000
    back = pq.read_table("events.parquet")
    for name in ("run_id", "block", "value", "module"):
        assert back[name].to_pylist() == table[name].to_pylist()


def test_a_stream_that_breaks_raises_and_keeps_the_old_file(server, client):
    client.push(dumps.shared_tables(2000, 2000))
    Path("events.parquet").write_text("old")
    stream = client.stream("events")
    server.kill()
    with pytest.raises(fleetprof.Unavailable):
        fleetprof.write_parquet(stream, "events.parquet")
    assert Path("events.parquet").read_text() == "old"
    assert not list(Path().glob(".*.tmp"))
