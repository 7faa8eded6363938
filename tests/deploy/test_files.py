import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
UNIT = (ROOT / "deploy/slatecheck.service").read_text()


@pytest.fixture
def unit(tmp_path):
    """The unit, with this installation's command in place of the deployed one, since it must exist."""
    path = tmp_path / "slatecheck.service"
    path.write_text(UNIT.replace("/opt/slatecheck/venv/bin", str(Path(sys.executable).parent)))
    return path


def analyse(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def test_systemd_has_no_complaint_and_would_make_one(unit):
    status, said = analyse("verify", "--man=no", unit)
    assert (status, "slatecheck" in said) == (0, False), said
    unit.write_text(unit.read_text().replace("WatchdogSec", "WatchdogSecs"))
    assert "WatchdogSecs" in analyse("verify", "--man=no", unit)[1]


def test_the_unit_is_hardened(unit):
    status, said = analyse("security", "--offline=true", "--threshold=25", unit)
    assert status == 0, said


def test_the_unit_is_watched_unprivileged_and_can_write_its_caches():
    assert {"Type=notify", "WatchdogSec=30", "User=slatecheck", "CacheDirectory=slatecheck"} <= set(UNIT.splitlines())
    assert re.search(r"^Environment=NUMBA_CACHE_DIR=/var/cache/slatecheck/", UNIT, re.MULTILINE)


def test_the_container_files_name_what_exists_and_publish_only_on_loopback():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    recipe = (ROOT / services["station"]["build"]["dockerfile"]).read_text()
    copied = [name for line in re.findall(r"^COPY (?!--)(.+)", recipe, re.MULTILINE) for name in line.split()[:-1]]
    assert copied and all((ROOT / name).exists() for name in copied)
    assert all(port.startswith("127.0.0.1:") for service in services.values() for port in service.get("ports", ()))
