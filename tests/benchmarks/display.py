"""What the display costs the line, and how quickly it answers. Slates are simulated, and old records made up.

.venv/bin/python -m tests.benchmarks.display [screen] [load] [history] [memory] [--slates N] [--rows N] ...

Everything runs on this machine, the browser and the viewers included.
"""

import argparse
import json
import selectors
import signal
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import httpx
import numpy as np
import psutil
from sqlalchemy import text

from acquisition.files import find_images
from acquisition.simulator.dataset import write_set
from acquisition.simulator.scenes import SCENES
from inspection.recipe import Setup
from inspection.records.columns import now
from inspection.records.database import open_station
from inspection.teach import teach
from tests.benchmarks.rows import fill
from tests.inspection.display.browsers import PANEL, chromium
from tests.inspection.display.stations import hand_fed, simulated_line, station_process

PARTS = ("screen", "load", "history", "memory")

# A frame is on the screen once the task after its animation callback runs.
WATCH_SCREEN = """() => {
  window.shown = {};
  const painted = (note) => requestAnimationFrame(() => setTimeout(note));
  document.getElementById("slate").addEventListener("drawn", async ({ target }) => {
    const number = target.querySelector("[data-slate]")?.dataset.slate;
    while (target.querySelector("[data-jpeg]")) await new Promise((resolve) => setTimeout(resolve));
    painted(() => (shown[number] = Date.now()));
  });
  new MutationObserver(() => painted(() => (window.linkChanged = Date.now())))
    .observe(document.documentElement, { attributeFilter: ["data-link"] });
}"""


def recipe_for(product, scratch):
    folder, scene = scratch / f"recipe-{product}", SCENES[product]
    if not folder.exists():
        write_set(scratch / product, scene, references=12, good=0, defective=0)
        teach(find_images([scratch / product]), folder, Setup(mm_per_pixel=scene.rig.mm_per_pixel, bits=scene.rig.bits))
    return folder


@contextmanager
def running(folder, recipe, product, rate):
    """Yields the process, its address, and a function that gives the verdicts in its log so far."""
    folder.mkdir(exist_ok=True)
    config, url = simulated_line(folder, recipe, product=product, slates_per_s=rate, defect_rate=0.2, pool=10)
    with station_process(config, url) as process, config.with_suffix(".log").open() as log:
        found, partial = [], ""

        def verdicts():
            nonlocal partial
            assert process.poll() is None, "the station has died"
            *lines, partial = (partial + log.read()).split("\n")
            found.extend(json.loads(line) for line in lines if '"message": "verdict"' in line)
            return found

        first = wait_for_slates(verdicts, 10)  # The pool is rendered and the caches are warm.
        assert any(entry["told"] == "pass" for entry in first), f"nothing passes: {first[-1]}"
        yield process, url, verdicts


def wait_for_slates(verdicts, count, meanwhile=lambda: time.sleep(0.2)):
    first = len(verdicts())
    while len(verdicts()) < first + count:
        meanwhile()
    return verdicts()[first : first + count]


def spread(times_ms):
    return f"median {np.median(times_ms):.0f} ms, 99th percentile {np.percentile(times_ms, 99):.0f} ms"


def screen(options, scratch):
    """From the PLC's verdict to its word and pictures on a 1920 x 1080 page, and from a hang to the warning."""
    line = running(scratch / "screen", options.recipe, options.product, options.rate)
    with line as (process, url, verdicts), chromium() as browser:
        page = browser.new_page(viewport=PANEL)
        page.goto(url)
        page.evaluate(WATCH_SCREEN)
        wait_for_slates(verdicts, 3)
        given = wait_for_slates(verdicts, options.slates)
        time.sleep(1)
        shown = page.evaluate("shown")
        delays_ms = [
            shown[str(entry["slate"])] - 1000 * datetime.fromisoformat(entry["time"]).timestamp()
            for entry in given
            if str(entry["slate"]) in shown
        ]
        print(f"screen: {spread(delays_ms)}, worst {max(delays_ms):.0f} ms; {len(delays_ms)} of {len(given)} shown")
        for name, number in (("hang", signal.SIGSTOP), ("kill", signal.SIGKILL)):
            page.wait_for_selector("html[data-link=live]")
            stopped_ms = 1000 * time.time()
            process.send_signal(number)
            page.wait_for_selector("html[data-link=lost]")
            time.sleep(0.2)
            print(f"screen: NO CONNECTION {page.evaluate('linkChanged') - stopped_ms:.0f} ms after a {name}")
            process.send_signal(signal.SIGCONT)


@contextmanager
def crowd(url):
    """Ten viewers, one of which never reads. Yields a function that reads for the rest and keeps a report going."""
    with ExitStack() as stack:
        client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
        selector = stack.enter_context(selectors.DefaultSelector())
        for viewer in range(10):
            connection = stack.enter_context(socket.socket())
            if viewer:
                selector.register(connection, selectors.EVENT_READ)
            else:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect(("127.0.0.1", httpx.URL(url).port))
            connection.sendall(b"GET /events?topic=live HTTP/1.1\r\nHost: localhost\r\n\r\n")

        def carry_on():
            if not client.get("/jobs/report").json()["running"]:
                client.post("/reports", data={"kind": "production", "by": "range"}).raise_for_status()
            until_s = time.monotonic() + 0.5
            while time.monotonic() < until_s:
                for key, _ in selector.select(0.1):
                    assert key.fileobj.recv(1 << 20), "the station ended a stream"

        yield carry_on
        client.post("/jobs/report/cancel")


def load(options, scratch):
    """The line's own time, alone and with a crowd, in turns so that the machine's drift falls on both."""
    with running(with_records(options, scratch), options.recipe, options.product, options.rate) as (_, url, verdicts):
        alone, watched, turns = [], [], max(2, options.slates // 100)
        for _ in range(turns):
            time.sleep(1)
            alone += wait_for_slates(verdicts, options.slates // turns)
            with crowd(url) as carry_on:
                watched += wait_for_slates(verdicts, options.slates // turns, carry_on)
    alone, watched = ([entry["latency_ms"] for entry in entries] for entries in (alone, watched))
    added = np.percentile(watched, 99) / np.percentile(alone, 99) - 1
    print(f"load: alone {spread(alone)}; with ten viewers and a report {spread(watched)}: {added:+.0%}")


def with_records(options, scratch):
    folder = scratch / f"records-{options.rows}"
    if not folder.exists():
        fill(folder / "data", options.rows)
    return folder


def history(options, scratch):
    """Whole pages over HTTP: the median of five for each kind of question, and the slowest of all."""
    folder, middle = with_records(options, scratch), options.rows // 2
    engine = open_station(folder / "data")
    with engine.connect() as connection:
        lot = connection.scalar(text(f"SELECT lot FROM inspections WHERE slate_number = {middle}"))
    engine.dispose()
    then = now() - timedelta(seconds=middle)
    span = f"start={then - timedelta(days=1):%Y-%m-%dT%H:%M}&end={then:%Y-%m-%dT%H:%M}"
    questions = ["", f"before={middle}", f"after={middle}", span, "lot=nonesuch"]
    for verdict in ("pass", "fail", "uninspected"):
        questions += [f"verdict={verdict}&{more}" for more in (f"before={middle}", f"lot={lot}", "lot=nonesuch", span)]
    paths = [f"/history?{question}" for question in questions] + [f"/slates/{middle}", "/review", "/reports"]
    with hand_fed(folder, users=False) as line, line.client() as client:
        times_ms = {
            path: [1000 * client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5)]
            for path in paths
        }
    slowest = max(times_ms, key=lambda path: max(times_ms[path]))
    usual = statistics.median(statistics.median(times) for times in times_ms.values())
    print(f"history, {options.rows:,} rows: median {usual:.0f} ms; slowest {max(times_ms[slowest]):.0f} ms, {slowest}")


def memory(options, scratch):
    """The live page over many slates. The small product lets them come quickly."""
    line = running(scratch / "memory", recipe_for("small", scratch), "small", 12)
    with line as (process, url, verdicts), chromium() as browser:
        page = browser.new_page(viewport=PANEL)
        page.goto(url)
        tools = page.context.new_cdp_session(page)
        for step in range(1, 6):
            wait_for_slates(verdicts, options.memory_slates // 5, lambda: page.wait_for_timeout(200))
            children = psutil.Process().children(recursive=True)
            resident = max(
                child.memory_info().rss for child in children if "--type=renderer" in " ".join(child.cmdline())
            )
            if step in (1, 5):  # Only at the ends, so that between them the browser is left to itself.
                tools.send("HeapProfiler.collectGarbage")
            heap, nodes = tools.send("Runtime.getHeapUsage")["usedSize"], tools.send("Memory.getDOMCounters")["nodes"]
            print(
                f"memory after {step * options.memory_slates // 5} slates: page's process {resident / 1e6:.0f} MB, "
                f"script heap {heap / 1e6:.1f} MB, {nodes} nodes{' (collected)' if step in (1, 5) else ''}; "
                f"station {psutil.Process(process.pid).memory_info().rss / 1e6:.0f} MB"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--slates", type=int, default=400, help="for screen, and for each side of load")
    parser.add_argument("--rate", type=float, default=2.0, help="slates a second, for screen and load")
    parser.add_argument("--product", default="default", choices=SCENES, help="for screen and load")
    parser.add_argument("--rows", type=int, default=2_000_000, help="old records, for load and history")
    parser.add_argument("--memory-slates", type=int, default=5000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the recipes and records for another run")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).absolute()
        scratch.mkdir(parents=True, exist_ok=True)
        for part in (screen, load, history, memory):
            if part.__name__ in (options.parts or PARTS):
                options.recipe = recipe_for(options.product, scratch) if part in (screen, load) else None
                part(options, scratch)


if __name__ == "__main__":
    main()
