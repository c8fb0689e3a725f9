"""Every link leads somewhere, and every page can be found."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from pages import ROOT, Page, files


@cache
def anchors(path):
    return set(Page(path).anchors())


def targets(name):
    """Each relative link of a page, with the file and the anchor that it names."""
    page = Page(name)
    for link in page.links():
        if not (url := urlsplit(link)).scheme:
            path = (page.path.parent / unquote(url.path)).resolve() if url.path else page.path
            yield link, path, unquote(url.fragment)


def exists(path, anchor):
    return path.is_relative_to(ROOT) and path.exists() and (not anchor or anchor in anchors(path))


@pytest.mark.parametrize("name", files("*.md"))
def test_each_link_has_its_file_and_its_heading(name):
    assert [link for link, path, anchor in targets(name) if not exists(path, anchor)] == []


def test_each_page_that_is_named_by_its_path_exists():
    named = {
        (name, page, anchor)
        for name in files()
        for page, anchor in re.findall(
            r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", (ROOT / name).read_text(errors="replace")
        )
    }
    assert named
    assert sorted(each for each in named if not exists(ROOT / each[1], each[2])) == []


def test_the_index_lists_every_page():
    listed = {path for _, path, _ in targets("docs/README.md")} | {ROOT / "docs/README.md"}
    assert [name for name in files("docs/*.md") if ROOT / name not in listed] == []
