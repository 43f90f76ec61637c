"""Runs the commands of docs/guides as they are written, with stand-ins for runners and devices.

A guide's `sh` blocks are one script. A command must exit with 0, or as its comment says. A `toml`
block is saved under the name in its first line, and each line of a `text` block must be in the
output of the block before it, with `...` for anything.
"""

import os
import re
import shlex
import subprocess

import pytest
from boards import job, records
from harness import BIN, ROOT, TIMEOUT, agent, environment
from repository import IDENTITY, RUNNER, Repository
from stand_ins import Phone, write_script
from test_console_logs import LOG
from test_traces import DATABASE, write_fvp_trace
from tool_logs import generation
from tool_results import as_json, llama_test

GUIDES = ROOT / "docs/guides"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXITS = re.compile(r"^(.*?) +# Exits with (\d)\.$", re.MULTILINE)
NEXT = "-- the next block --"


def follow(guide, folder, prefix=(), first="", **variables):
    script = ["set -e", "trap 'for job in $(jobs -p); do kill $job; done; wait' EXIT", first]
    expected = []
    for kind, text in BLOCK.findall((GUIDES / f"{guide}.md").read_text()):
        if kind == "sh":
            checked = EXITS.sub(r"status=0; \1 || status=$?; [ $status = \2 ]", text)
            script += [f"echo {shlex.quote(NEXT)}", checked]
            expected.append([])
        elif kind == "toml":
            script.append(f"printf %s {shlex.quote(text)} >{text.split()[1]}")
        else:
            expected[-1] += text.splitlines()
    path = f"{BIN}:{folder}:{os.environ['PATH']}"
    done = subprocess.run(
        [*prefix, "bash", "-c", "\n".join(script)],
        cwd=folder,
        env=environment(PATH=path, XDG_CACHE_HOME=folder.parent, **IDENTITY, **variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for lines, output in zip(expected, done.stdout.split(NEXT)[1:], strict=True):
        for line in lines:
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, " ".join(output.split())), output


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def repo(tmp_path):
    made = Repository(tmp_path / "repo")
    write_script(made.folder / "runner", '#!/bin/sh\nset -- "${0%/*}/speed"' + RUNNER)
    made.git("add", "runner")
    return made


def test_every_guide_is_followed():
    for guide in GUIDES.iterdir():
        assert "test_" + guide.stem.replace("-", "_") in globals()


def test_gate_a_pull_request(server, repo):
    repo.commit("Start")
    repo.git("switch", "-c", "my-change")
    repo.commit("Take a larger input", 12000)
    follow("gate-a-pull-request", repo.folder, FLEETPROF_SERVER=server.address)


def test_set_up_a_farm(folder):
    for serial in ("9A2X", "7C1K"):
        Phone(folder, serial)
    # The phones' /data/local/tmp is the folder that their commands start in.
    shell = f'exec {folder}/$2/shell "${{4//\\/data\\/local\\/tmp/{folder}/$2}}"'
    write_script(folder / "adb", f"#!/bin/bash\n{shell}\n")
    write_script(folder / "runner", "#!/bin/sh" + RUNNER.replace('$(cat "$1")', "10000"))
    # The guide's ports are opened in a network namespace, which has no way out.
    alone = ["unshare", "--map-root-user", "--net", "--uts"]
    first = "ip link set lo up; hostname localhost"
    follow("set-up-a-farm", folder, alone, first, FLEETPROF_LEASE_DIR=".")


def test_find_the_slow_operator(server, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    follow("find-the-slow-operator", folder, FLEETPROF_SERVER=server.address)


def test_find_the_commit(server, repo):
    def measure(commit):
        server.fleetprof("builds", "record", "--repo", repo.folder)
        labels = "--model", "mv2", "--build", commit, "--branch", "main", "--repeat", 5
        agent("run", "--server", server.address, *labels, "--", repo.folder / "runner")

    measure(repo.commit("Release"))
    repo.git("tag", "v1.2")
    repo.commit("Tidy")
    repo.commit("Use a larger kernel", 12000)
    measure(repo.commit("Tidy again", 12000))
    follow("find-the-commit", repo.folder, FLEETPROF_SERVER=server.address)


def test_measure_a_language_model(server, folder):
    (folder / "old.pte").write_text(generation())
    (folder / "new.pte").write_text(generation(decode_ms=5000))
    write_script(folder / "llama_main", '#!/bin/sh\nexec cat "$2"\n')
    (folder / "model.gguf").write_text(as_json([llama_test(0, 128, [15, 15, 15])]))
    write_script(folder / "llama-bench", '#!/bin/sh\nexec cat "$2"\n')
    labels = "--model", "tiny", "--build", 41, "--repeat", 5, "--collect", "-"
    agent("run", "--server", server.address, *labels, "--", "cat", folder / "model.gguf")
    follow("measure-a-language-model", folder, FLEETPROF_SERVER=server.address)


def test_profile_an_ethos_u_board(server, folder):
    (folder / "console").write_text(LOG)
    (folder / "samples.bin").write_bytes(b"".join(records(job() * 3)))
    (folder / "kws_debug.xml").write_text(DATABASE)
    for side, cycles in ("old", 1000), ("new", 1300):
        (folder / side).mkdir()
        write_fvp_trace(folder / side / "pmu_trace.gz", cycles)
    follow("profile-an-ethos-u-board", folder, FLEETPROF_SERVER=server.address, port="console")
    assert len(server.runs()) == 2


def test_links_lead_to_files_and_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = BLOCK.sub("", page.read_text())
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
