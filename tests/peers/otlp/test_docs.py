"""The exporter that the docs print, run as it stands there."""

import json
import re
import sys
from pathlib import Path

from harness import call, end, until

PAGE = Path(__file__).parents[3] / "docs/guides/telemetry.md"


def test_an_exporter_of_ones_own_resumes_from_its_checkpoint(ledger):
    section = PAGE.read_text().split("## Write an exporter of your own")[1]
    (snippet,) = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    assert len(snippet.splitlines()) <= 20
    for tool in ("first", "second"):
        ledger.append("s", call(tool), end(ok=False, error=tool), call(), end())
        exporter = ledger.spawn([sys.executable, "-c", snippet], INTERLOG_SERVER=f"{ledger.url}/")
        until(lambda: ledger.behind("failures") == 0)
        exporter.kill()
        assert [json.loads(line)["data"]["error"] for line in exporter.log().splitlines()] == [tool]
