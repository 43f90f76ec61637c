"""The packages, the installed files and the libraries, used from outside the checkout.

FLEETPROF_SLOW_TESTS=1 adds the cases that compile the whole agent again.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import harness
import pytest
import yaml
from harness import ROOT, Server, answer, environment, wait_for

BUILD = harness.BIN.parent
SLOW = os.environ.get("FLEETPROF_SLOW_TESTS") == "1"
SERVER_ONLY = re.compile(r"sqlite|prometheus|boost|libpq|curl|gtest", re.IGNORECASE)


def sh(*command, status=0, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        check=False,
        timeout=1800,
        env=environment(**(env or {})),
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def configure(source, build, *flags, **options):
    return sh("cmake", "-S", source, "-B", build, "-G", "Ninja", *flags, **options)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    cache = BUILD / "CMakeCache.txt"
    if not cache.exists() or "-fsanitize" in cache.read_text():
        pytest.skip("packages are made from a plain build folder")
    sh("cmake", "--build", BUILD, "--target", "fleetprof_installed")
    folder = tmp_path_factory.mktemp("packages")
    sh("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return {path.name.split("_")[0]: path for path in folder.glob("*.deb")}


@pytest.fixture(scope="module")
def root(packages, tmp_path_factory):
    """A folder with every package unpacked in it."""
    folder = tmp_path_factory.mktemp("root")
    for package in packages.values():
        sh("dpkg-deb", "--extract", package, folder)
    return folder


@pytest.fixture
def installed(root, tmp_path, monkeypatch):
    """Makes the harness run the packages' programs, away from the checkout."""
    monkeypatch.setattr(harness, "BIN", root / "usr/bin")
    monkeypatch.chdir(tmp_path)
    return root / "usr"


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("outside_project"), tmp_path / "project")
    for example in ("embedded", "call_capture"):
        shutil.copytree(ROOT / "examples" / example, folder / example)
    return folder


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested."""
    folder = tmp_path_factory.mktemp("repository")
    git = ("git", "--git-dir", folder / ".git", "--work-tree", ROOT)
    sh("git", "init", "--initial-branch=main", folder)
    sh(*git, "add", "--all", cwd=ROOT)
    sh(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All")
    return folder.as_uri()


def settings(text):
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))


def models(server):
    return {run["labels"]["model"] for run in server.runs()}


def test_the_packaged_services_do_the_main_job(installed, tmp_path):
    share, units = installed / "share/fleetprof", installed / "lib/systemd/system"
    start = settings((units / "fleetprof.service").read_text())["ExecStart"]
    assert start == "fleetprof serve --config /etc/fleetprof/server.toml"
    with Server(tmp_path / "data", "--config", share / "server.toml") as server:
        dumps = tmp_path / "dumps"
        for build in ("base", "slow"):
            shutil.copytree(share / "samples" / build, dumps / build)
            for dump in (dumps / build).glob("*.etdp"):
                sidecar = dump.with_suffix(".fleetprof.json")
                sidecar.write_text(f'{{"model": "convnet", "build": "{build}"}}')
        count = len(list(dumps.rglob("*.etdp")))

        variables = settings((share / "agent.env").read_text()) | {
            "FLEETPROF_SERVER": server.address,
            "FLEETPROF_SPOOL": tmp_path / "spool",
            "WATCH_FOLDER": dumps,
            "PATH": installed / "bin",
        }
        start = settings((units / "fleetprof-agent.service").read_text())["ExecStart"]
        daemon = subprocess.Popen(["/bin/sh", "-c", f"exec {start}"], env=environment(**variables))
        try:
            wait_for(lambda: daemon.poll() is not None or len(server.runs()) == count)
        finally:
            daemon.terminate()
        assert daemon.wait(harness.TIMEOUT) == 0
        assert not list(dumps.rglob("*.etdp"))

        compared = server.answer("compare", "--base=build=base", "--head=build=slow", status=1)
        assert compared["verdict"].endswith("REGRESSED")
        assert compared["operators"][0]["instruction_id"] == 5
        assert b"<html" in server.http("/")[2]


def test_the_archive_gives_verdicts_with_only_the_systems_c_library(packages, tmp_path):
    sh(ROOT / "scripts/package", "-o", tmp_path, "archive", env={"FLEETPROF_BIN": harness.BIN})
    (archive,) = tmp_path.glob("*.tar.gz")
    top = tmp_path / "any folder"
    top.mkdir()
    assert sh(ROOT / "deploy/archive/job", archive, cwd=top).count("Regressed") == 2

    loaded = re.findall(r"=> (.*) \(", sh("ldd", *(top / "bin").iterdir()))
    outside = {Path(path).name for path in loaded if not path.startswith(str(top))}
    assert "libc.so.6" in outside
    assert outside <= {Path(path).name for path in sh("dpkg-query", "-L", "libc6").split()}
    assert "grpc" in (top / "share/doc/fleetprof/libraries/SOURCES").read_text()


def test_the_agent_package_needs_nothing_of_the_server(packages):
    server, agent = (
        sh("dpkg-deb", "--field", packages[name], "Depends")
        for name in ("fleetprof-server", "fleetprof-agent")
    )
    assert "libsqlite3" in server
    assert "libgrpc" in agent
    assert not SERVER_ONLY.search(agent)


def test_cmake_install_gives_the_packages_files_under_any_prefix(root, tmp_path):
    sh("cmake", "--install", BUILD, "--prefix", tmp_path / "usr")
    ours, packaged = ({p.relative_to(top) for p in top.rglob("*")} for top in (tmp_path, root))
    assert Path("usr/bin/fleetprof") in ours
    assert ours == packaged


@pytest.mark.parametrize("name", ["fleetprof", "fleetprof-agent"])
def test_systemd_accepts_the_unit_and_rates_it_hardened(root, tmp_path, name):
    text = (root / f"usr/lib/systemd/system/{name}.service").read_text()
    unit = tmp_path / f"{name}.service"
    unit.write_text(text.replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    assert str(unit) not in sh("systemd-analyze", "verify", unit)
    sh("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    users = sh("systemd-sysusers", "--dry-run", "--root", root)
    assert f"Creating user '{settings(text)['User']}'" in users


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fleetprof comp", "compare"),
        ("fleetprof compare --marg", "--margin"),
        ("fleetprof runs --format j", "json"),
        ("fleetprof runs --format = j", "json"),
        ("fleetprof show ", ""),
        ("fleetprof-agent wa", "watch"),
    ],
)
def test_bash_completes(installed, line, expected):
    words = line.split(" ")
    script = f"""
        . {installed}/share/bash-completion/completions/{words[0]}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        read -ra rule < <(complete -p {words[0]})
        "${{rule[-2]}}" {shlex.join([words[0], words[-1], words[-2]])}
        echo "${{COMPREPLY[*]}}"
    """
    assert sh("/bin/bash", "-ec", script, env={"PATH": installed / "bin"}).strip() == expected


def test_find_package_gives_every_library(installed, project, server, tmp_path):
    libraries = "-DLIBRARIES=tracer;agent_spool_only;agent;call_recorder"
    configure(project, "build", f"-DCMAKE_PREFIX_PATH={installed}", libraries)
    sh("cmake", "--build", "build")
    assert str(ROOT) not in Path("build/build.ninja").read_text()

    sh("build/with_agent", env={"FLEETPROF_SERVER": server.address})
    assert models(server) == {"tiny"}
    before = len(server.runs())
    sh("build/with_agent_spool_only", env={"FLEETPROF_SPOOL": "spool"})
    harness.agent("drain", "--once", "--spool=spool", "--server", server.address)
    assert len(server.runs()) == 2 * before
    sh("build/with_call_recorder", "run", env={"FLEETPROF_SAVE_CALLS": tmp_path / "calls"})
    assert answer("calls", "calls")["calls"]


def test_the_tracer_builds_and_installs_with_no_library_at_hand(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configure(ROOT, "tracer", "-DFLEETPROF_PARTS=tracer", "-DCMAKE_BUILD_TYPE=Debug")
    assert not re.search("absl|grpc|protobuf", Path("tracer/CMakeCache.txt").read_text())
    sh("cmake", "--build", "tracer")
    sh("cmake", "--install", "tracer", "--prefix", tmp_path / "prefix")

    prefix = f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    assert "FLEETPROF_PARTS" in configure(project, "build", prefix, "-DLIBRARIES=agent", status=1)
    configure(project, "build", prefix, "-DLIBRARIES=tracer")
    sh("cmake", "--build", "build")
    sh("sh", "-c", "build/with_tracer > one.etdp")
    assert answer("show", "one.etdp")["groups"][0]["events"][0]["total"] == 5


def test_the_agent_builds_without_the_servers_libraries(tmp_path):
    configure(ROOT, tmp_path, "-DFLEETPROF_PARTS=agent", "-DCMAKE_BUILD_TYPE=None")
    looked_for = re.findall(r"^(\w[\w-]*):", (tmp_path / "CMakeCache.txt").read_text(), re.M)
    assert not list(filter(SERVER_ONLY.search, looked_for))
    commands = sh("ninja", "-C", tmp_path, "-t", "commands")
    assert "-o bin/fleetprof-agent " in commands
    assert not re.search(r"fleetprof_(analysis|storage|server|cli)", commands)
    if SLOW:
        sh("cmake", "--build", tmp_path)
        assert "watch" in sh(tmp_path / "bin/fleetprof-agent", "--help")


def test_fetch_content_gives_the_spool_only_library(repository, project, server, tmp_path):
    build, spool = tmp_path / "build", tmp_path / "spool"
    flags = ("-DFLEETPROF_PARTS=spool_only", "-DLIBRARIES=agent_spool_only")
    configure(project, build, f"-DREPOSITORY={repository}", *flags)
    sh("cmake", "--build", build)
    sh(build / "with_agent_spool_only", env={"FLEETPROF_SPOOL": spool})
    harness.agent("drain", "--once", "--spool", spool, "--server", server.address)
    assert models(server) == {"tiny"}


def test_fetch_content_builds_only_what_is_linked(repository, project, server, tmp_path):
    build = tmp_path / "build"
    configure(project, build, f"-DREPOSITORY={repository}", "-DLIBRARIES=agent")
    commands = sh("ninja", "-C", build, "-t", "commands")
    assert "uploader.cc" in commands
    assert "watcher.cc" not in commands
    assert "-Werror" not in commands
    if SLOW:
        sh("cmake", "--build", build)
        sh(build / "with_agent", env={"FLEETPROF_SERVER": server.address})
        assert models(server) == {"tiny"}


def test_the_container_files_fit_the_checkout_and_the_server(tmp_path):
    folder = ROOT / "deploy/container"
    dockerfile = (folder / "Dockerfile").read_text()
    for source in re.findall(r"^COPY ([^-]\S*) ", dockerfile, re.MULTILINE):
        assert (ROOT / source).exists()
    services = yaml.safe_load((folder / "compose.yaml").read_text())["services"]
    mounts = [v.split(":")[0] for service in services.values() for v in service["volumes"]]
    assert all((folder / source).is_dir() for source in mounts if source.startswith("."))
    assert all(port.startswith("127.0.0.1:") for port in services["fleetprof"]["ports"])

    # The image's variables and the command of Compose, moved to loopback and a scratch folder.
    line = re.search(r"^ENV (.*)", dockerfile, re.MULTILINE)[1].replace("/var/lib", str(tmp_path))
    variables = dict(
        pair.split("=") for pair in re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", line).split()
    )
    command = [harness.BIN / "fleetprof", *services["fleetprof"]["command"]]
    with subprocess.Popen(command, env=environment(**variables), stdout=subprocess.PIPE) as process:
        ready = process.stdout.readline().decode()
        process.terminate()
    assert "gRPC 127.0.0.1:" in ready
    assert not re.search(r":747[01]\b", ready)
    assert any((tmp_path / "fleetprof").iterdir())
