import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from local_server import Server
from stream_app.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A background job would pass on its deafness to Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--require-services",
        action="store_true",
        help="fail, not skip, without a service or the data",
    )
    parser.addoption(
        "--quick",
        action="store_true",
        help="leave out the slow tests, and those of services and real data",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        slow = {"kafka", "page", "data"}
        items[:] = [
            item
            for item in items
            if not (item.get_closest_marker("slow") or slow & set(item.fixturenames))
        ]


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped")
    if skipped:
        terminalreporter.section(
            f"{len(skipped)} TESTS DID NOT RUN", sep="!", yellow=True, bold=True
        )
        for report in skipped:
            terminalreporter.line(f"{report.nodeid}: {report.longrepr[2]}")


@pytest.fixture(scope="session")
def unavailable(pytestconfig):
    """Call with the reason why a service cannot be had."""
    return pytest.fail if pytestconfig.getoption("--require-services") else pytest.skip


@pytest.fixture(scope="session")
def data(unavailable):
    """The folder of real graphs, which the project may not ship."""
    path = Path(os.environ.get("SPINESTREAM_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not path.is_dir():
        unavailable("the real graphs are absent; set SPINESTREAM_DATA to their folder")
    return path


@pytest.fixture
def cli(capfd):
    """Run a command in this process, and return its status, out and err."""

    def run(*args):
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def serve(tmp_path):
    """Call with flags. Returns a `Server`."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(
            Server(tmp_path / "serve.log", *flags, **options)
        )


@pytest.fixture
def page(unavailable):
    """A page of a real browser. The test fails if a script does, or opens a dialog."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        unavailable("no browser: chromium is not on PATH")
    faults = []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1200, "height": 900}
        )
        for event in ("pageerror", "dialog"):
            opened.on(event, lambda fault: faults.append(fault))
        yield opened
    assert faults == []
