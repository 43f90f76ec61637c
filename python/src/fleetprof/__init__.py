"""Asks a fleetprof server, and turns Python callables into runners.

with fleetprof.Client() as client:
    frame = client.events("model=mv2").to_pandas()
"""

import importlib
from typing import TYPE_CHECKING

from fleetprof._errors import (
    AccessDenied,
    DeadlineExceeded,
    Error,
    InvalidRequest,
    NotFound,
    ServerWarning,
    Unavailable,
)
from fleetprof._runner import bench, report

__all__ = [
    "AccessDenied",
    "Client",
    "DeadlineExceeded",
    "Error",
    "InvalidRequest",
    "NotFound",
    "ServerWarning",
    "Tls",
    "Unavailable",
    "Verdict",
    "bench",
    "report",
    "write_parquet",
]

if TYPE_CHECKING:
    from fleetprof._client import Client
    from fleetprof._connection import Tls
    from fleetprof._parquet import write_parquet
    from fleetprof.v1.compare_pb2 import Verdict
else:
    # A runner loads neither gRPC nor Arrow, which would count in its peak memory.
    _LAZY = {
        "Client": "_client",
        "Tls": "_connection",
        "Verdict": "v1.compare_pb2",
        "write_parquet": "_parquet",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'fleetprof' has no attribute {name!r}")
        return getattr(importlib.import_module(f"fleetprof.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
