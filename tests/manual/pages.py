"""The Markdown files of the checkout, as GitHub reads them."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


def files(*patterns):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


class Page:
    def __init__(self, name):
        self.path = ROOT / name
        self.text = self.path.read_text()
        self._tokens = MarkdownIt("commonmark").enable("table").parse(self.text)

    def blocks(self):
        """The language and the text of each block of code."""
        return [(token.info, token.content) for token in self._tokens if token.type == "fence"]

    def links(self):
        inline = [child for token in self._tokens for child in token.children or []]
        return [target for token in inline if (target := token.attrGet("href") or token.attrGet("src"))]

    def anchors(self):
        seen = Counter()
        for opening, heading in zip(self._tokens, self._tokens[1:], strict=False):
            if opening.type == "heading_open":
                title = "".join(child.content for child in heading.children)
                slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
                yield f"{slug}-{seen[slug]}" if seen[slug] else slug
                seen[slug] += 1
