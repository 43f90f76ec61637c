"""An acknowledged run survives, and is stored exactly once."""

import time

from devices import dump, spool_status, stored, write_dumps
from harness import Daemon, wait_for
from ledger import KILLS, Farm
from link import Link


def test_kills_and_lost_acknowledgements(tmp_path, server):
    with Farm(tmp_path, [server]) as farm:
        farm.shake()
        farm.audit()


def test_kills_and_full_disks(tmp_path, small_disk):
    with (
        small_disk("server") as server_disk,
        small_disk("agents") as agent_disk,
        server_disk.server() as server,
        Farm(tmp_path, [server], agent_disk, seed=2) as farm,
    ):

        def fill_server_disk():
            server_disk.fill()
            time.sleep(0.5)
            server.kill()
            server_disk.free()
            server.start()

        def fill_agent_disk():
            agent_disk.fill()
            farm.pause()
            farm.kill_agent()
            farm.pause()
            agent_disk.free()

        farm.shake(KILLS // 5, [fill_server_disk, fill_agent_disk])
        farm.audit()


def test_run_whose_acknowledgement_is_lost_is_sent_again_and_stored_once(tmp_path, server):
    dumps, spool = tmp_path / "dumps", tmp_path / "spool"
    owed = write_dumps(dumps, [0])
    with (
        Link(server.address) as link,
        Daemon(tmp_path / "log", "watch", dumps, "--spool", spool, "--server", link.address),
    ):
        wait_for(lambda: stored(server) == owed and spool_status(spool)["spool_runs"] == 0)
        link.loses_acknowledgements = True
        owed = sorted(owed + write_dumps(dumps, [1]))
        wait_for(lambda: link.lost)
        assert (stored(server), spool_status(spool)["spool_runs"]) == (owed, 1)
        link.reset()
        wait_for(lambda: spool_status(spool)["spool_runs"] == 0)
    assert stored(server) == owed
    assert server.metrics()['fleetprof_ingest_runs_total{result="duplicate"}'] == 1


def test_agent_keeps_its_runs_while_the_servers_disk_is_full(tmp_path, small_disk):
    dumps, spool = tmp_path / "dumps", tmp_path / "spool"
    with small_disk("server") as disk, disk.server() as server:
        disk.fill()
        owed = write_dumps(dumps, range(40))
        flags = ("--spool", spool, "--server", server.address, "--remove")
        with Daemon(tmp_path / "log", "watch", dumps, *flags) as daemon:
            wait_for(lambda: daemon.said("runs are kept in the spool"))
            # A few may have fitted in space that the server had taken before.
            wait_for(lambda: spool_status(spool)["spool_runs"] == 40 - len(stored(server)) > 0)
            disk.free()
            wait_for(lambda: stored(server) == owed)


def test_dumps_wait_in_their_folder_while_the_agents_disk_is_full(tmp_path, small_disk, server):
    dumps = tmp_path / "dumps"
    dumps.mkdir()
    with small_disk("agent", "1m") as disk:
        flags = ("--spool", disk.folder, "--server", server.address, "--remove")
        with Daemon(tmp_path / "log", "watch", dumps, *flags, prefix=disk.prefix) as daemon:
            wait_for(lambda: daemon.said("watching"))
            disk.fill()
            owed = write_dumps(dumps, range(3))
            wait_for(lambda: daemon.said("No space left on device"))
            assert (dumps / "000000.etdp").read_bytes() == dump(0)
            disk.free()
            wait_for(lambda: stored(server) == owed and not any(dumps.iterdir()))
