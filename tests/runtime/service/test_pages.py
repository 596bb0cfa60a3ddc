"""The question page and the API reference, in Chromium."""

import shutil
from contextlib import contextmanager

import pytest

from squad2_plugins.documents.collection import Collection
from tests.cases import DEPOT, ROUTE

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def open_page(browser):
    """A context manager that fails on any script error, and on any request to another origin."""
    context = browser.new_context()

    @contextmanager
    def open_page(url):
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith((url, "data:")) or errors.append(request.url))
        page.goto(url)
        yield page
        page.close()
        assert not errors

    return open_page


@pytest.fixture
def page(open_page, service):
    with open_page(service.url) as page:
        expect(page.locator("#answer")).to_have_text("Alder Bridge")
        yield page


@contextmanager
def suspend_requests(page):
    """Leave the page's requests to `/answer` without a response."""
    routes = []
    with page.route("**/answer?*", lambda route: routes.append(route)):
        yield
        for route in routes:
            route.abort()


def submit_question(page, question, context=None):
    if context is not None:
        page.fill("#context", context)
    page.fill("#question", question)
    page.click("#ask")


def test_answer_is_highlighted_and_markup_stays_text(page):
    submit_question(page, "When does the depot open?", f"🚌🚌 <img src=x onerror=alert(1)>\n{DEPOT}")
    expect(page.locator("#answer")).to_have_text("6 am")
    expect(page.locator("#passage mark")).to_have_text("6 am")
    assert page.locator("img").count() == 0 and page.locator("#candidates button").count() == 5


def test_abstention_shows_one_probability(page):
    page.fill("#threshold", "0")
    expect(page.locator("#answer")).to_have_text("No answer")
    expect(page.locator("#explanation")).to_contain_text("above the threshold of 0%")
    assert "confiden" not in page.inner_text("#output")
    page.click("#reset")
    expect(page.locator("#confidence")).to_contain_text("% confident")
    expect(page.locator("#explanation")).to_contain_text("The confidence is the chance")


def test_unreadable_text_shows_reason(page, reader):
    question, context = "十二路的终点在哪里？", "车库早上六点开门。十二路的终点是赤杨桥。"
    submit_question(page, question, context)
    expect(page.locator("#reason")).to_have_text(reader.ask(question, context).reason)
    assert "%" not in page.inner_text("#output")


def test_search_shows_passages_with_sources(open_page, collection_service):
    with open_page(collection_service.url) as page:
        expect(page.locator("#file-count")).to_have_text("2 files, 1 skipped")
        submit_question(page, ROUTE)
        expect(page.locator("#passages mark").first).to_have_text("Alder Bridge")
        expect(page.locator("#passages .source").first).to_contain_text("routes.md:3Routes")
        page.fill("#threshold", "0")
        expect(page.locator("#answer")).to_have_text("No answer")
        expect(page.locator("#passages .passage")).to_contain_text([DEPOT, "Route 7 is <img src=x> closed."])
        assert page.locator("img").count() == 0

        page.get_by_label("Pasted text").check()
        expect(page.locator("#result")).to_be_hidden()
        submit_question(page, ROUTE, "Route 12 ends at Pier 9.")
        expect(page.locator("#passage mark")).to_have_text("Pier 9")


def test_index_without_documents_shows_notice(open_page, run_service, reader, documents, tmp_path):
    Collection.from_paths([documents]).save(tmp_path / "index")
    shutil.rmtree(documents)
    with run_service(reader, collection=Collection.load(tmp_path / "index")) as service, open_page(service.url) as page:
        expect(page.locator("#detached-notice")).to_be_visible()


def test_blank_input_shows_prompt_and_sends_nothing(page):
    requests = []
    page.on("request", lambda request: requests.append(request))
    for question, context, prompt in (" \u3000\u200b", None, "Type a question"), (ROUTE, " \n", "Paste a text"):
        submit_question(page, question, context)
        expect(page.locator("#status")).to_contain_text(prompt)
        expect(page.locator("#result")).to_be_hidden()
    assert not requests


def test_new_text_discards_displayed_and_pending_answers(page):
    page.fill("#context", "Route 12 ends at Pier 9.")
    expect(page.locator("#result")).to_be_hidden()
    with suspend_requests(page):
        with page.expect_request("**/answer?*"):
            page.click("#ask")
        with page.expect_event("requestfailed"):
            page.fill("#context", DEPOT)
    expect(page.locator("#status")).to_contain_text("Ask a question")


def test_back_navigation_answers_the_restored_text(page):
    submit_question(page, ROUTE, "Route 12 ends at Pier 9.")
    expect(page.locator("#answer")).to_have_text("Pier 9")
    page.click("nav a")
    page.wait_for_selector("#reference section")
    page.go_back()
    expect(page.locator("#context")).to_have_value("Route 12 ends at Pier 9.")
    expect(page.locator("#answer")).to_have_text("Pier 9")


def test_hanging_request_shows_busy_state_then_times_out(page):
    page.clock.install()
    with suspend_requests(page):
        page.click("#ask")
        expect(page.locator("#status.busy")).to_be_visible()
        expect(page.locator("#result")).to_be_hidden()
        page.clock.fast_forward(61_000)
        expect(page.locator("#status.error")).to_contain_text("did not reply within 60 seconds")
    page.click("#ask")
    expect(page.locator("#answer")).to_be_visible()


def test_answer_scrolls_into_small_viewports(page):
    for width, height in (844, 340), (360, 640), (568, 320):
        page.set_viewport_size({"width": width, "height": height})
        page.click("#ask")
        expect(page.locator("#answer")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_api_reference_shows_replies_defaults_and_limits(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.click("nav a")
    expect(page.locator("pre.reply").first).to_contain_text('"answer": "Alder Bridge"')
    text = page.inner_text("#reference")
    for expected in "1 to 20 · default 3", "at most 2,000 characters", "at most 1,000 items", "2,000,000 bytes":
        assert expected in text
    assert "undefined" not in text and page.evaluate("document.documentElement.scrollWidth") <= 360
