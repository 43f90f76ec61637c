"""Pushes a dump to a fleetprof server over gRPC and reads its operators back.

From the project's root, with Debian's python3-grpcio and protobuf-compiler-grpc:

    mkdir -p build/python
    protoc -I proto --plugin=protoc-gen-grpc_python=/usr/bin/grpc_python_plugin \\
        --python_out build/python --grpc_python_out build/python proto/fleetprof/v1/*.proto
    PYTHONPATH=build/python /usr/bin/python3 examples/python/client.py \\
        examples/samples/mlp_x10.etdp --model mlp
"""

import argparse
import os
from pathlib import Path

import grpc
from fleetprof.v1 import ingest_pb2, report_pb2, run_pb2, runs_pb2, services_pb2_grpc


def main() -> None:
    parser = argparse.ArgumentParser(description="Pushes a dump and lists its top operators.")
    parser.add_argument("dump", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--server", default=os.environ.get("FLEETPROF_SERVER", "127.0.0.1:7470"))
    arguments = parser.parse_args()
    token = os.environ.get("FLEETPROF_TOKEN")
    metadata = [("authorization", f"Bearer {token}")] if token else []

    # A token leaves this machine only with TLS.
    if token and arguments.server.rpartition(":")[0] not in ("127.0.0.1", "[::1]", "localhost"):
        channel = grpc.secure_channel(arguments.server, grpc.ssl_channel_credentials())
    else:
        channel = grpc.insecure_channel(arguments.server)

    with channel:
        ingest = services_pb2_grpc.IngestStub(channel)
        query = services_pb2_grpc.QueryStub(channel)

        push = ingest_pb2.PushRequest(
            payload=arguments.dump.read_bytes(), labels={"model": arguments.model}
        )
        stored = ingest.Push(push, metadata=metadata)
        print("already had" if stored.duplicate else "stored", stored.run.id)

        selection = run_pb2.RunSelection(selector=f"model=`{arguments.model}`")
        page = query.ListRuns(runs_pb2.ListRunsRequest(selection=selection), metadata=metadata)
        print("runs of this model:", len(page.runs))

        report = query.GetRun(report_pb2.GetRunRequest(id=stored.run.id), metadata=metadata)
        for group in report.groups:
            for operator in group.operators[:3]:
                print(f"{operator.share:6.1%} {operator.instruction_id:4} {operator.type}")


if __name__ == "__main__":
    main()
