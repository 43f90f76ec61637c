"""Jobs that share devices: leases, pools and lost connections."""

import contextlib
import os
import random
import signal
from collections import Counter
from pathlib import Path

import pytest
from devices import dump, hashes, stored
from harness import TIMEOUT, Daemon, agent, wait_for
from stand_ins import Phone, write_devices, write_script
from test_agent_run import reasons

# Runs until the test lets it end.
HELD = "touch on; timeout 100 sh -c 'until [ -e go ]; do sleep .1; done'; cp dump0 out"


@pytest.fixture
def phones(tmp_path):
    return [Phone(tmp_path, f"P{number}") for number in range(4)]


@pytest.fixture
def pool(server, phones, tmp_path):
    devices = write_devices(tmp_path / "farm.toml", phones)
    return "run", "--server", server.address, "--devices", devices, "--collect", "out"


@pytest.fixture(params=["local", "via"])
def job(request, server, phones, monkeypatch):
    """The flags of a job on the first phone or on this machine, in that phone's folder."""
    monkeypatch.chdir(phones[0].home)
    via = ("--via", phones[0].via) if request.param == "via" else ()
    return "run", "--server", server.address, "--collect", "out", *via


def leases():
    return list(Path(os.environ["XDG_STATE_HOME"]).glob("fleetprof-lease.*"))


def launches(server):
    return Counter(run["labels"]["device"] for run in server.runs())


def test_second_job_waits_says_for_whom_and_gives_up(job, server, tmp_path):
    first = (*job, "--build", "4'1 $(x)", "--lease-term", "5s", "--", HELD)
    with Daemon(tmp_path / "first", *first) as holder:
        wait_for(Path("on").exists)
        # For longer than the term, so the lease must have been renewed.
        said = agent(*job, "--lease-timeout", "6s", "--", "touch", "ran", status=2).stderr
        assert f"process {holder.process.pid}, build 4?1" in said and "gave up after 6s" in said
        assert not Path("ran").exists()
        agent(*job, "--no-lease", "--", "cp dump2 out")
        with Daemon(tmp_path / "second", *job, "--", "cp dump1 out") as waiter:
            wait_for(lambda: waiter.said("waiting for the lease of"))
            Path("go").touch()
            assert (holder.process.wait(TIMEOUT), waiter.process.wait(TIMEOUT)) == (0, 0)
    assert (stored(server), leases()) == (hashes(map(dump, range(3))), [])


def test_holder_that_stalled_and_lost_its_lease_stores_nothing(job, server, tmp_path):
    with Daemon(tmp_path / "log", *job, "--build", 1, "--lease-term", "4s", "--", HELD) as holder:
        wait_for(Path("on").exists)
        holder.process.send_signal(signal.SIGSTOP)
        Path("go").touch()
        agent(*job, "--build", 2, "--", "cp dump1 out")
        holder.process.send_signal(signal.SIGCONT)
        assert holder.process.wait(TIMEOUT) == 2
        assert holder.said("the lease was lost")
    assert [run["labels"]["build"] for run in server.runs()] == ["2"]


def test_command_ends_when_its_lease_is_taken_away(job, server, tmp_path):
    with Daemon(tmp_path / "log", *job, "--lease-term", "11s", "--", HELD) as holder:
        wait_for(Path("on").exists)

        def ended():
            for lease in leases():
                lease.unlink(missing_ok=True)
            return holder.process.poll() is not None

        wait_for(ended)
        assert holder.process.returncode == 2 and holder.said("the lease was lost")
    assert not Path("out").exists() and server.runs() == []


def test_lease_from_before_a_reboot_or_damaged_is_free(job):
    agent(*job, "--", f"cp dump0 out; cp {os.environ['XDG_STATE_HOME']}/fleetprof-lease.* .")
    [copy] = Path().glob("fleetprof-lease.*")
    for text in ("2000000000 30 - someone\n", "a[$(touch evaluated)] 30 - someone\n", ""):
        Path(os.environ["XDG_STATE_HOME"], copy.name).write_text(text)
        agent(*job, "--lease-timeout", "0s", "--", "cp dump0 out")
    assert not Path("evaluated").exists()
    said = agent(*job, "--lease-dir", "/no/such", "--", "true", status=2).stderr
    assert "--lease-dir" in said


def test_boards_of_one_host_are_leased_apart_but_not_from_the_host(server, phones, tmp_path):
    flags = ("run", "--server", server.address, "--lease-timeout", "0s", "--collect", "-")
    held = f"cd {phones[0].home}; {HELD}; cat out"
    with Daemon(tmp_path / "log", *flags, "--device", "a", "--", held) as holder:
        wait_for((phones[0].home / "on").exists)
        for name, status in ((("--device", "b"), 0), (("--device", "a"), 2), ((), 2)):
            agent(*flags, *name, "--", "cat", phones[0].home / "dump1", status=status)
        (phones[0].home / "go").touch()
        assert holder.process.wait(TIMEOUT) == 0


def test_eight_jobs_share_four_devices_while_some_are_killed(pool, server, phones, tmp_path):
    # Every job sends its dump to one path, and its launches copy it to another. The kernel's
    # lock outlives no launch, however that ends.
    runner = "exec 7>lock; flock -n 7 || touch overlap; touch ran-$0; cp sent out; sleep $1"
    doomed = random.Random(16).sample(range(8), 3)
    with contextlib.ExitStack() as stack:
        jobs = []
        for build in range(8):
            (tmp_path / f"made{build}").write_bytes(dump(build))
            flags = (*pool, "--build", build, "--repeat", 2, "--lease-term", "5s")
            flags += ("--send", f"{tmp_path}/made{build}:sent", "--spool", tmp_path / f"s{build}")
            command = ("/bin/sh", "-c", runner, build, 60 if build in doomed else 0.1)
            jobs.append(stack.enter_context(Daemon(tmp_path / f"{build}", *flags, "--", *command)))

        def kill_those_that_launch():
            for build in doomed:
                if any((phone.home / f"ran-{build}").exists() for phone in phones):
                    jobs[build].process.kill()
            return all(job.process.poll() is not None for job in jobs)

        wait_for(kill_those_that_launch)
    for build, job in enumerate(jobs):
        assert job.process.returncode == (-9 if build in doomed else 0), job.log.read_text()
    assert list(tmp_path.glob("*/overlap")) == []
    runs = server.runs()
    assert len(runs) == 5 * 4 * 2
    assert all([r["payload_sha256"]] == hashes([dump(int(r["labels"]["build"]))]) for r in runs)


def test_pool_launches_on_all_at_once_and_sends_only_what_is_missing(
    pool, server, phones, tmp_path
):
    (tmp_path / "kit/models").mkdir(parents=True)
    (tmp_path / "kit/models/a b").write_bytes(dump(7))
    meet = "touch here; until [ $(ls ../*/here | wc -l) = 4 ]; do sleep .1; done"
    write_script(tmp_path / "kit/run", f"#!/bin/sh\n{meet}; echo hello; cp kit/models/a* out\n")
    flags = (*pool, "--timeout", "60s", "--send", f"{tmp_path}/kit:kit")
    said = agent(*flags, "--repeat", 2, "--", "kit/run").stderr
    for phone in phones:
        for line in ("2 files sent", "hello", "launch 2 of 2: done"):
            assert f"{phone.serial}: {line}" in said
    assert launches(server) == {phone.serial: 2 for phone in phones}

    (phones[1].home / "kit/models/a b").write_bytes(dump(8))
    untouched = (phones[0].home / "kit/run").stat().st_ino
    said = agent(*flags, "--", "kit/run").stderr
    assert "P0: 0 files sent, 2 already there" in said and "P1: 1 file sent" in said
    assert (phones[0].home / "kit/run").stat().st_ino == untouched
    assert stored(server) == hashes([dump(7)] * 12)


def test_file_that_does_not_arrive_whole_is_not_installed(server, phones, tmp_path):
    deaf = write_script(tmp_path / "deaf", f'#!/bin/sh\n{phones[0].via} "$1" </dev/null\n')
    flags = ("--server", server.address, "--via", deaf, "--send", f"{deaf}:copy")
    assert "standard input" in agent("run", *flags, "--", "true", status=2).stderr
    assert list(phones[0].home.glob("*copy*")) == []


def test_bad_entries_are_named_and_the_rest_run(pool, server, phones, tmp_path):
    (phones[2].home / "offline").touch()
    (tmp_path / "farm.toml").write_text(
        f"""[[device]]
        via = "{phones[0].via}"
        [[device]]
        via = "{phones[0].via}"
        [[device]]
        via = "{phones[1].via}"
        nmae = "b"
        [[device]]
        via = "{phones[2].via}"
        [[device]]
        via = "env {phones[0].via}"
        [[device]]
        via = "{phones[3].via}"
        name = "left"
        type = "pixel8"
        """
    )
    said = agent(*pool, "--device-type", "other", "--", "cp dump0 out", status=2).stderr
    for line, problem in ((3, "repeats"), (7, '"nmae"'), (8, "offline"), (10, "P0 repeats")):
        assert any(f"farm.toml:{line}:" in one and problem in one for one in said.splitlines())
    found = sorted((run["labels"]["device"], run["labels"]["device_type"]) for run in server.runs())
    assert found == [("P0", "other"), ("left", "pixel8")]


def test_devices_that_adb_lists(server, phones, tmp_path):
    listing = r"List of devices attached\nP0\tdevice\nP1\tunauthorized\nP2\tdevice\n\n"
    adb = f'[ $1 = devices ] && exec printf "{listing}"; exec {tmp_path}/$2/shell "$4"'
    write_script(tmp_path / "adb", f"#!/bin/sh\n{adb}\n")
    flags = ("--server", server.address, "--devices", "adb", "--collect", "out")
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = agent("run", *flags, "--", "cp dump0 out", env=path, status=2).stderr
    assert "P1: unauthorized" in said
    assert launches(server) == {"P0": 1, "P2": 1}


@pytest.mark.parametrize("head", ["good", "broken"])
def test_device_is_left_out_only_if_its_peers_run_both_builds(pool, server, phones, head):
    (phones[1].home / "dump0").unlink()
    versus = ("--versus-build", 2, "--versus", "cp dump0 out" if head == "good" else "false")
    done = agent(*pool, "--repeat", 3, "--build", 1, *versus, "--", "cp dump0 out", status=2)
    assert ("P1: left out" in done.stderr) == (head == "good")
    assert launches(server) == {"P0": 6, "P1": 4 if head == "good" else 6, "P2": 6, "P3": 6}


@pytest.mark.parametrize("how", ["KILL", "STOP"], ids=["closed", "silent"])
def test_lost_connection_is_a_failed_launch_and_the_rest_go_on(server, phones, tmp_path, how):
    home = phones[0].home
    # The link and the session end or freeze together, as when the power goes.
    reboot = f"mkdir once && touch offline && kill -{how} -$LINK 0; cp dump0 out"
    flags = ("--server", server.address, "--via", phones[0].via, "--collect", "out", "--repeat", 3)
    with Daemon(tmp_path / "log", "run", *flags, "--lease-term", "4s", "--", reboot) as job:
        wait_for(lambda: job.said("waiting for the device to return"))
        (home / "offline").unlink()
        assert job.process.wait(TIMEOUT) == 2
    lost, *rest = reasons(server.runs()[::-1])
    assert lost.startswith("the connection was lost") and rest == [None, None]


def test_device_that_does_not_return_is_given_up_alone(pool, server, phones):
    (phones[3].home / "fragile").touch()
    reboot = "[ -e fragile ] && touch offline && kill -9 -$LINK 0; cp dump0 out"
    said = agent(*pool, "--repeat", 2, "--reconnect-timeout", "1s", "--", reboot, status=2).stderr
    assert "P3: the device did not return in 1s" in said
    assert launches(server) == {"P0": 2, "P1": 2, "P2": 2, "P3": 1}
