import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from inspection.vision.compiling import NOTICE, announcing, provide_cache_folder

USE_A_KERNEL = """
import logging, sys
from inspection.vision.kernels import kernel

logging.basicConfig(stream=sys.stdout, level=logging.INFO)

def double(value):
    return 2 * value

double.__module__ = "inspection.vision.kernels"
assert kernel(double)(2) == 4
"""


def test_a_command_says_once_that_it_compiles_and_a_library_only_logs(tmp_path):
    (tmp_path / "use.py").write_text(USE_A_KERNEL)

    def notices(cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        done = subprocess.run([sys.executable, tmp_path / "use.py"], env=environment, capture_output=True, check=True)
        return {"logged": done.stdout.decode().count(NOTICE), "printed": done.stderr.decode().count(NOTICE)}

    assert notices("a") == {"logged": 1, "printed": 0}
    with announcing():
        assert notices("a") == {"logged": 0, "printed": 0}
        assert notices("b") == {"logged": 1, "printed": 1}
        assert notices("c") == {"logged": 1, "printed": 0}


@pytest.fixture
def cache_for(tmp_path, monkeypatch):
    def provide(writable):
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home")})
        monkeypatch.setattr(os, "access", lambda *_: writable)  # Root can write anywhere.
        provide_cache_folder()
        return os.environ.get("XDG_CACHE_HOME")

    return provide


def test_a_writable_home_is_left_alone(cache_for, tmp_path):
    assert (cache_for(writable=True), list(tmp_path.iterdir())) == (None, [])


def test_with_no_home_the_cache_lasts_unless_others_can_write_to_it(cache_for, tmp_path):
    folder = cache_for(writable=False)
    assert Path(folder).parent == tmp_path
    assert cache_for(writable=False) == folder
    Path(folder).chmod(0o777)
    other = cache_for(writable=False)
    assert other != folder
    assert Path(other).stat().st_mode & 0o777 == 0o700
