import pytest
from playwright.sync_api import expect

from tests.explorer.driving import CHROMIUM, chromium, explorer
from tests.explorer.helpers import CHAIN

expect.set_options(timeout=120_000)  # The first image may need its kernel compiled.


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    (spec := tmp_path_factory.mktemp("spec") / "chain.yaml").write_text(CHAIN)
    with explorer(spec) as address:
        yield spec, address


@pytest.fixture
def spec(served):
    yield served[0]
    served[0].write_text(CHAIN)


@pytest.fixture
def visit(browser, served):
    """No page may throw, break its content policy, or ask for anything from another address."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 900}), []

    def visit(query="", address=served[1], shows="#sheet img"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        page.on(
            "request", lambda sent: sent.url.startswith((address.partition("?")[0], "data:")) or faults.append(sent.url)
        )
        page.goto(f"{address}&{query}")
        expect(page.locator(shows).first).to_be_visible()
        return page

    yield visit
    context.close()
    assert faults == []
