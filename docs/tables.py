"""Rewrites the docs' results tables from the files in docs/results. Run it with `make docs`."""

import re
from pathlib import Path

from handlab.runs.records import read_record
from handlab.runs.results import as_markdown

DOCS = Path(__file__).parent
_BLOCK = re.compile(r"(<!-- results: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_current_tables(page: str) -> str:
    return _BLOCK.sub(lambda m: f"{m[1]}{as_markdown(read_record(DOCS / 'results' / m[2]))}{m[3]}", page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
