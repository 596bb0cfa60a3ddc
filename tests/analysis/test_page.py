"""The report page, in Chromium."""

from dataclasses import replace

import pytest

from squad2_plugins.analysis import Prediction, write_report
from squad2_plugins.core.records import GoldAnswer, Record

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

MARKUP = "</script><!--<img src=x onerror=document.title=1>{{ 7 * 7 }} $\\x$ &amp;"


@pytest.fixture
def open_report(browser, tmp_path):
    """Write and open a report. The test fails on any script error, and on any request for another file."""
    page = browser.new_page(offline=True)
    page.set_default_timeout(30_000)
    path = tmp_path / "report.html"
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or errors.append(request.url))

    def open_report(records, systems, **options):
        write_report(records, systems, path, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert errors == []


def get_result_count(page):
    return int(page.inner_text("#count"))


def get_texts(page, selector):
    return page.locator(selector).all_inner_texts()


def test_filters_links_and_plots(open_report, records, systems):
    page = open_report(
        records, {**systems, "strong": [Prediction("10-end", "", None, 0.5, 0.6), *systems["strong"][1:]]}
    )
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True] * 6
    assert (get_result_count(page), page.locator(".card").count()) == (36, 10)
    page.click("#more")
    assert page.locator(".card").count() == 20

    page.select_option("[name=kind]", "false_answer")
    assert get_result_count(page) == 12
    page.select_option("[name=type]", "where")
    assert get_result_count(page) == 0
    page.select_option("[name=kind]", "errors")
    page.fill("[name=text]", "ROUTE 15")
    assert get_texts(page, ".card h3") == ["Where does route 15 end?"]
    assert get_texts(page, ".card mark.gold") == ["Alder ", "Bridge"]
    assert get_texts(page, ".card mark.predicted") == ["Bridge"]

    page.click("#differences [data-label=Wins] a")
    expect(page.locator("#count")).to_have_text("35")
    page.click("#errors tbody:last-child [data-label='False abstention'] a")
    expect(page.locator(".card .id")).to_have_text(["10-end"])

    assert "66.67" in page.inner_text("[data-metric]:visible")
    page.check("[name=metric][value=exact]")
    assert "66.67" not in page.inner_text("[data-metric]:visible")


def test_markup_is_escaped_and_offsets_are_code_points(open_report):
    context = f"🚌🚌 {MARKUP} Bay 4 is shut. Go to Bay 4 or Bay 5."
    start = context.index("Bay 5")
    record = Record(MARKUP, MARKUP, context, (GoldAnswer("Bay 5", (start, start + 5)), GoldAnswer(MARKUP)))
    predictions = [Prediction(MARKUP, "Bay 4", context.index("Bay 4"), 0.5, 0.5), Prediction(f"{MARKUP}\ud800", "")]
    page = open_report([record], {MARKUP: predictions, "other": [Prediction(MARKUP, MARKUP)]}, title=MARKUP)
    for selector in ("title", "h1", "#scores .system", "#warnings .ids", "option", ".card h3", ".card .id", ".card dl"):
        assert MARKUP in page.text_content(selector)
    assert page.locator("img[src=x]").count() == 0
    assert page.text_content(".passage") == context
    assert page.inner_text(".card mark.gold") == "Bay 5"
    assert page.eval_on_selector(".card mark.predicted", "mark => mark.nextSibling.data").startswith(" is shut")


def test_report_without_systems_collapses_long_passage(open_report, records):
    padding = "filler " * 2000
    long_record = replace(
        records[0], context=padding + records[0].context, golds=(GoldAnswer("depot", (14004, 14009)),)
    )
    page = open_report([long_record, records[2]], {})
    assert get_texts(page, "h2") == ["Data", "Browse the questions"]
    assert len(page.text_content(".passage")) < 1000
    assert page.inner_text(".card mark") == "depot"
    page.click(".expand")
    assert page.text_content(".passage") == long_record.context
    page.select_option("[name=kind]", "unanswerable")
    assert get_texts(page, ".card .id") == ["10-driver"]


def test_nine_systems_do_not_overflow_viewport(open_report, records, systems):
    page = open_report(
        records, {f"a_long_name_without_spaces_{index}" * 2: systems["weak"][index:] for index in range(9)}
    )
    page.click("#differences summary")
    assert page.locator("#differences tbody tr:visible").count() == 36
    for width in (340, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_search_matches_and_marks_whole_words(open_report):
    contexts = {
        "whole": "🚌 The \ufb01rst WAR ended, and the post-war\n  years began.",
        "infix": "Edward walked toward the award.",
        "prefix": "Warsaw is warm.",
        "unicode": "The cafe\u0301 isn’t in 東京都 (C++).",
        "long": "moss " * 1000 + "A war began. " + "moss " * 1000,
    }
    page = open_report([Record(key, "What happened?", context, ()) for key, context in contexts.items()], {})
    for query, expected_ids, expected_marks in [
        ("war", ["whole", "long"], ["WAR", "war", "war"]),
        ("war*", ["whole", "prefix", "long"], ["WAR", "war", "War", "war", "war"]),
        ("wars", ["prefix"], ["Wars"]),
        ("ward", [], []),
        ("first war", ["whole"], ["\ufb01rst WAR"]),
        ("war years", ["whole"], ["war\n  years"]),
        ("CAFÉ", ["unicode"], ["cafe\u0301"]),
        ("isn't", ["unicode"], ["isn’t"]),
        ("京", ["unicode"], ["京"]),
        ("(c++", ["unicode"], ["(C++"]),
        ("infix", ["infix"], ["infix"]),
        ("happened", list(contexts), ["happened"] * 5),
        ("\\[", [], []),
        (" ", list(contexts), []),
    ]:
        page.fill("[name=text]", query)
        assert get_texts(page, ".card .id") == expected_ids, query
        assert page.locator("mark.match").all_text_contents() == expected_marks, query
        assert page.is_visible("#empty") == (not expected_ids)


def test_typing_keeps_scroll_position_and_url_keeps_filters(open_report, records, systems):
    page = open_report(records, systems)
    search_input = page.locator("[name=text]")
    for width, alignment in [(1280, "center"), (360, "start")]:
        page.set_viewport_size({"width": width, "height": 700})
        search_input.fill("")
        search_input.evaluate("(input, block) => input.scrollIntoView({ block })", alignment)
        expected_box = search_input.bounding_box()
        for text in ("route 15", "x"):
            page.keyboard.type(text)
            assert search_input.bounding_box() == expected_box
        assert get_result_count(page) == 0

    search_input.fill("route 15")
    page.select_option("[name=kind]", "false_answer")
    page.select_option("[name=correct]", "1")
    assert page.url.endswith("#browser?kind=false_answer&correct=1&text=route+15")
    page.click("nav a:text('Scores')")
    page.reload()
    assert (search_input.input_value(), get_texts(page, ".card .id")) == ("route 15", ["15-driver"])
    page.click("#differences [data-label=Wins] a")
    expect(page.locator("#count")).to_have_text("36")
    expect(search_input).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#count")).to_have_text("1")

    page.goto(page.url.partition("#")[0] + "#browser?system=9&kind=unknown&type=who")
    expect(page.locator("#count")).to_have_text("12")
