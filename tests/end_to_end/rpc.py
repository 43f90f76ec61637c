"""A gRPC client that is generated from proto/, as a user's would be."""

import importlib
import shutil
import subprocess
import sys
import tempfile

import grpc
import pytest
from google.protobuf import symbol_database
from harness import ROOT, TIMEOUT

GENERATED = tempfile.TemporaryDirectory()
subprocess.run(
    [
        "protoc",
        "-I",
        "proto",
        f"--plugin=protoc-gen-grpc_python={shutil.which('grpc_python_plugin')}",
    ]
    + ["--python_out", GENERATED.name, "--grpc_python_out", GENERATED.name]
    + [path.relative_to(ROOT) for path in ROOT.glob("proto/fleetprof/v1/*.proto")],
    cwd=ROOT,
    check=True,
)
sys.path.append(GENERATED.name)
SERVICES = importlib.import_module("fleetprof.v1.services_pb2").DESCRIPTOR.services_by_name
METHODS = {f"{s.name}/{m.name}": m for s in SERVICES.values() for m in s.methods}


def _type_of(descriptor):
    return symbol_database.Default().GetSymbol(descriptor.full_name)


def encoded(name, fields):
    """The bytes of a request to the method of that name, such as "Query/ListRuns"."""
    return _type_of(METHODS[name].input_type)(**fields).SerializeToString()


class Client:
    """Calls methods by name, with requests as dictionaries."""

    def __init__(self, address, token=None):
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.insecure_channel(address, options)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def stream(self, name, requests):
        """Sends the requests and iterates over the answers."""
        answer_type = _type_of(METHODS[name].output_type)
        call = self.channel.stream_stream(
            f"/fleetprof.v1.{name}", lambda fields: encoded(name, fields), answer_type.FromString
        )
        return call(iter(requests), metadata=self.metadata, timeout=TIMEOUT)

    def call(self, name, **fields):
        (response,) = self.stream(name, [fields])
        return response

    def download(self, name, **fields):
        return b"".join(chunk.data for chunk in self.stream(name, [fields]))

    def fails(self, code, name, **fields):
        """Expects that status, such as "NOT_FOUND", and gives its message."""
        with pytest.raises(grpc.RpcError) as failure:
            self.call(name, **fields)
        assert failure.value.code().name == code, failure.value.details()
        return failure.value.details()


def in_pieces(payload, size=1 << 20, **run):
    """The messages of Ingest/PushStream for one run."""
    yield {"run": run | {"payload": payload[:size]}, "continues": len(payload) > size}
    for at in range(size, len(payload), size):
        yield {"more_payload": payload[at : at + size], "continues": at + size < len(payload)}
