import re

import pytest

from tests.cases import ROOT

PAGES = [ROOT / "README.md", ROOT / "squad2_plugins/pretrained/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_python_example_returns_documented_answer():
    (code,) = re.findall("```python\n(.*?)```", (ROOT / "docs/answering.md").read_text(), re.DOTALL)
    namespace = {}
    exec(code, namespace)
    assert namespace["answer"].answer == "Alder Bridge"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
