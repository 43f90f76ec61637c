"""Generates the package fleetprof.v1 from the API's .proto files, when a wheel is built."""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateMessages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, _kind: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source distribution has its own copy.
        protos = root / "proto" if (root / "proto").is_dir() else root.parent / "proto"
        package = root / "src/fleetprof/v1"
        shutil.rmtree(package, ignore_errors=True)
        outputs = [f"--{kind}_out={root / 'src'}" for kind in ("python", "pyi", "grpc_python")]
        files = sorted(protos.glob("fleetprof/v1/*.proto"))
        subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", f"-I{protos}", *outputs, *files], check=True
        )
        (package / "__init__.py").touch()
        build_data["artifacts"].append("/src/fleetprof/v1")
        build_data["dependencies"] += [f"{it}>={version(it)}" for it in ("grpcio", "protobuf")]
