"""`fleetprof show` on a dump of 300,000 events, beside `flatc --json` on the same file."""

import json
import subprocess
import tempfile
from pathlib import Path

from harness import BIN, CORPUS

from bench.support.cost import cost
from bench.support.result import Result, report

TABLES = Path("schema/etdump/etdump.fbs").read_text()
FLATC = ["flatc", "--size-prefixed", "--strict-json", "-o"]


def enlarged(folder: Path, schema: Path) -> Path:
    """The corpus's encoder, with its hundred inferences sixteen times over."""
    source = CORPUS / "etdump" / "encoder_x100.etdp"
    subprocess.run([*FLATC, folder, "--json", "--raw-binary", schema, "--", source], check=True)
    text = folder / "encoder_x100.json"
    dump = json.loads(text.read_text())
    dump["runs"] += dump["runs"][1:] * 15
    text.write_text(json.dumps(dump))
    subprocess.run([*FLATC, folder, "--binary", schema, text], check=True)
    return text.with_suffix(".bin")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        schema = Path(folder) / "dump.fbs"
        schema.write_text(TABLES + 'root_type Dump; file_identifier "ED00";')
        dump = enlarged(Path(folder), schema)
        ours, memory = cost([BIN / "fleetprof", "show", dump])
        theirs, _ = cost([*FLATC, folder, "--json", "--raw-binary", schema, "--", dump])
    report(Result("show, 308,802 events", ours, "s", "at most", 1 / 7, "flatc --json", theirs))
    report(Result("show, 308,802 events, memory", memory, "MB", "at most", 80))


if __name__ == "__main__":
    main()
