"""The report in Chromium and in LaTeX. They run only when this folder is named: `make test-browser`."""

import shutil
from pathlib import Path

import pytest
lazy from playwright.sync_api import sync_playwright
lazy from report import walks

HERE = Path(__file__).parent


def pytest_ignore_collect(collection_path, config):
    named = (Path(config.invocation_params.dir, each.partition("::")[0]).resolve() for each in config.args)
    return None if any(path.is_relative_to(HERE) for path in named) else True


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """A run that fails, with more rungs than fit across a page."""
    folder, rungs = tmp_path_factory.mktemp("out"), [10**k for k in range(1, 13)]
    result = walks.verify([*walks.TRUE, walks.FALSE], n=rungs, replicates=12_000)
    result.including(walks.paper()).save(folder)
    return folder


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, out):
    pages = []

    def visit(width, fragment="", **options):
        pages.append(browser.new_page(viewport={"width": width, "height": 740}, offline=True, **options))
        pages[-1].goto((out / "results" / "report.html").as_uri() + fragment)
        pages[-1].evaluate("document.fonts.ready")
        return pages[-1]

    yield visit
    for page in pages:
        page.close()
