"""What a device holds: dumps, sensors and a spool."""

import functools
import hashlib
import json
from array import array

from harness import SAMPLES, agent


@functools.cache
def _template():
    """A real dump as 64-bit words, and which of them are its time stamps."""
    one, other = (array("Q", (SAMPLES / f"base/base_0{i}.etdp").read_bytes()) for i in (0, 1))
    return one, [i for i, word in enumerate(one) if word != other[i]]


def dump(number):
    """A real dump, as if launched at another moment for each number."""
    words, stamps = _template()
    words = words[:]
    for i in stamps:
        words[i] += 1_000_000 * number
    return words.tobytes()


def write_dumps(folder, numbers):
    """Writes a file for each number, and gives their sorted hashes."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"{number:06}.etdp").write_bytes(dump(number))
    return hashes(map(dump, numbers))


def hashes(payloads):
    return sorted(hashlib.sha256(payload).hexdigest() for payload in payloads)


def stored(*servers, **options):
    """The sorted hashes of the payloads on these servers."""
    return sorted(run["payload_sha256"] for server in servers for run in server.runs(**options))


def write_sysfs(folder, files):
    """Gives each file, by its path below the folder, a new line of text in one step."""
    for path, value in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "new").write_text(f"{value}\n")
        (folder / "new").rename(folder / path)


def spool_status(spool):
    return json.loads(agent("status", "--spool", spool, "--format", "json").stdout)
