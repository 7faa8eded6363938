"""What `.ci/wheel` runs with the installed wheel's Python."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import acquisition
import grading
import inspection
from inspection.vision.compiling import NOTICE

COMMAND = Path(sys.executable).with_name("slatecheck")


def check_the_wheel_is_what_runs() -> None:
    for package in (acquisition, grading, inspection):
        folder = Path(package.__file__).parent
        assert folder.is_relative_to(sys.prefix), folder
        assert not os.access(folder, os.W_OK), folder
    assert not os.access(Path.home(), os.W_OK)


def check_the_demo_compiles_and_serves() -> None:
    arguments = ["demo", "--product", "small", "--no-kinds", "--port", "0", "--seed", "1"]
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        try:
            address = wait_for(demo, r"http://[\d.:]+")
            wait_for(demo, r"(?i)^\W*3\s+(pass|fail)")
            assets = re.findall(r'"(/static/[^"]+)"', fetch(f"{address}/").decode())
            assert assets and all(fetch(address + asset) for asset in assets)
        finally:
            demo.send_signal(signal.SIGTERM)
            said = demo.communicate()[1]
    assert (demo.returncode, said.count(NOTICE)) == (0, 1), said
    assert any(Path(tempfile.gettempdir()).rglob("*.nbi"))


def check_later_commands_find_the_kernels_and_templates() -> None:
    recipe = Path("slatecheck-demo/demo-recipes/small")
    assert json.loads(quietly("grade", recipe, min(recipe.glob("references/*")), "--json"))["verdict"] == "pass"
    quietly("report", "production", "--data", "slatecheck-demo", "--out", "report.html")
    assert "</html>" in Path("report.html").read_text(encoding="utf-8")


def wait_for(demo: subprocess.Popen[str], pattern: str) -> str:
    for line in demo.stdout:
        if match := re.search(pattern, line):
            return match[0]
    sys.exit(f"the demo ended early:\n{demo.stderr.read()}")


def fetch(url: str) -> bytes:
    with urllib.request.urlopen(url, timeout=60) as response:
        return response.read()


def quietly(*arguments: str | Path) -> str:
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


check_the_wheel_is_what_runs()
check_the_demo_compiles_and_serves()
check_later_commands_find_the_kernels_and_templates()
print("The installed wheel works.")
