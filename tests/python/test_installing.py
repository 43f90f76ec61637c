import shutil
import subprocess
import sys
from pathlib import Path

import fleetprof
import harness
from harness import ROOT, SAMPLES
from wheels import INSTALLED, WHEEL, pip_install


def test_the_wheel_is_what_is_tested_and_has_the_programs_version():
    assert Path(fleetprof.__file__).is_relative_to(INSTALLED)
    assert WHEEL.name.split("-")[1] in harness.fleetprof("--version").stdout
    # Its dependencies are those that this environment has.
    pip_install(WHEEL, "--dry-run")


def test_it_installs_from_a_git_url(server, tmp_path):
    for folder in ("python", "proto"):
        shutil.copytree(ROOT / folder, tmp_path / "origin" / folder)
    shutil.copy(ROOT / ".gitignore", "origin")
    git = "git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        subprocess.run([*git, *words], check=True)
    url = f"git+{(tmp_path / 'origin').as_uri()}#subdirectory=python"
    pip_install(url, "--no-deps", "--target", "site")
    shutil.rmtree("origin")

    script = "import fleetprof, sys; fleetprof.Client().push(sys.argv[1])"
    env = harness.environment(PYTHONPATH="site", FLEETPROF_SERVER=server.address)
    subprocess.run([sys.executable, "-c", script, SAMPLES / "mlp_x10.etdp"], env=env, check=True)
    assert len(server.runs()) == 1


def test_a_users_type_checker_sees_the_types():
    Path("use.py").write_text(
        "import fleetprof\n"
        "text: str = fleetprof.Client().compare(head={'build': 2}).summary\n"
        "number: int = fleetprof.Client().push('a.etdp').id\n"
    )
    command = sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "use.py"
    (line,) = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert line.startswith("use.py:3: error: Incompatible types")
