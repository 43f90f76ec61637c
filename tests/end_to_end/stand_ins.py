"""Devices for the launcher: phones made of toybox and Android's shell, and a real sshd."""

import getpass
import json
import os
import shutil
import subprocess
from pathlib import Path

from devices import dump
from engines import free_ports
from harness import TIMEOUT, wait_for

# As adb does, it joins its arguments, and hands them to a shell with an environment of its own.
# There, LINK is the process group that stands for the connection.
SHELL = """#!/bin/sh
cd "$(dirname "$0")"
echo >>calls
[ ! -e offline ] || { echo "error: device offline" >&2; exit 1; }
read -r _ _ _ _ group _ </proc/$$/stat
exec env -i PATH="$PWD/bin:$PWD/../toybox" HOME="$PWD" LINK=$group mksh -c "$*"
"""
# That of toybox 0.8.4, which forks and exits.
OLD_SETSID = '#!/bin/sh\nexec /usr/bin/setsid --fork "$@"\n'
RUN_AS = '#!/bin/sh\ncd "$HOME/data/$1" && shift && PACKAGE=yes exec "$@"\n'


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def _install_toybox(folder):
    folder.mkdir()
    toybox = shutil.which("toybox")
    for tool in subprocess.check_output([toybox], text=True).split():
        (folder / tool).symlink_to(toybox)
    for name in ("sh", "mksh"):
        (folder / name).symlink_to(shutil.which("mksh"))


class Phone:
    """A device whose only tools are toybox's. Commands start in `home`, which has dumps 0 to 3."""

    def __init__(self, parent, serial):
        if not (parent / "toybox").exists():
            _install_toybox(parent / "toybox")
        self.serial = serial
        self.home = parent / serial
        (self.home / "bin").mkdir(parents=True)
        self.via = write_script(self.home / "shell", SHELL)
        properties = f"case $1 in *serialno) echo {serial};; *model) echo Pixel;; esac"
        self.install("getprop", f"#!/bin/sh\n{properties}\n")
        self.install("run-as", RUN_AS)
        for number in range(4):
            (self.home / f"dump{number}").write_bytes(dump(number))

    def install(self, name, script):
        write_script(self.home / "bin" / name, script)

    def dumpsys(self, **services):
        self.install("dumpsys", '#!/bin/sh\ncat "$HOME/$1.txt"\n')
        for service, text in services.items():
            (self.home / "new").write_text(text)
            (self.home / "new").rename(self.home / f"{service}.txt")

    def round_trips(self):
        return len((self.home / "calls").read_text())


def write_devices(path, phones):
    path.write_text("".join(f"[[device]]\nvia = {json.dumps(str(p.via))}\n" for p in phones))
    return path


class Sshd:
    """OpenSSH on loopback for this user, with keys of its own and `shell` as the login shell."""

    def __init__(self, folder, shell="sh"):
        self.folder = folder
        folder.mkdir()
        for key in ("host", "user"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(keygen, check=True)
        (self.port,) = free_ports(1)
        public = (folder / "host.pub").read_text()
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {public}")
        (folder / "config").write_text(
            f"""ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host
            AuthorizedKeysFile {folder}/user.pub
            PidFile none
            StrictModes no
            SetEnv HOME={folder}
            ForceCommand cd {folder} && exec {shutil.which(shell)} -c "$SSH_ORIGINAL_COMMAND"
            """
        )
        self.via = (
            f"ssh -F /dev/null -p {self.port} -i {folder}/user -o IdentitiesOnly=yes "
            f"-o KexAlgorithms=curve25519-sha256 -o UserKnownHostsFile={folder}/known_hosts "
            f"{getpass.getuser()}@127.0.0.1"
        )
        self.process = None

    def __enter__(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        log = self.folder / "log"
        log.touch()
        command = ["/usr/sbin/sshd", "-D", "-f", self.folder / "config", "-E", log]
        self.process = subprocess.Popen(command)
        wait_for(lambda: "listening" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(TIMEOUT)
