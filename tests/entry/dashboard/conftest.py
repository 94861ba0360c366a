import shutil

import pytest

from benchmarks.harness import serve
from tests.support.mailbox import receiving_mail
from tests.support.receiver import receiving

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 90_000
REFUSAL = "Failed to load resource: the server responded with a status of 4"


@pytest.fixture(scope="module")
def browser(require):
    from playwright.sync_api import expect, sync_playwright

    chromium = require(shutil.which("chromium"), "chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        yield browser


@pytest.fixture(scope="module")
def mailbox():
    with receiving_mail() as server:
        yield server


@pytest.fixture(scope="module")
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture(scope="module")
def service(browser, mailbox, receiver):
    with serve(log_level="warning", destinations=f"crew={mailbox.url('crew')}", webhook_allow=receiver.url) as service:
        yield service


@pytest.fixture
def page(browser, service):
    """Fails its test on a script error, a breach of the security policy, a missing file or a request elsewhere."""
    faults = []

    def on_console(message):
        refused_form = message.text.startswith(REFUSAL) and "/static/" not in message.location["url"]
        if message.type == "error" and not refused_form:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith((service.url, "data:", "blob:")):
            faults.append(request.url)

    place = {"locale": "en-GB", "timezone_id": "Asia/Tokyo"}
    with browser.new_context(base_url=service.url, ignore_https_errors=True, **place) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
    assert faults == []
