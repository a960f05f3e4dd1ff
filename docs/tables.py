"""Rewrites the docs' results tables from the files in docs/results. Run it with `make docs`."""

import re
from pathlib import Path

from handlab.outputs.records import read_record
from handlab.recipes.results import as_markdown

DOCS = Path(__file__).parent
_BLOCK = re.compile(r"(<!-- results: (\S+) (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_current_tables(page: str) -> str:
    return _BLOCK.sub(lambda match: f"{match[1]}{_tables(match[2], match[3].split(', '))}{match[4]}", page)


def _tables(file: str, names: list[str]) -> str:
    """The rows of these tables that have been run."""
    results = read_record(DOCS / "results" / file)
    rows = [row for row in results["rows"] if "not_run" not in row["protocol"]]
    return as_markdown(results | {"rows": rows, "captions": {name: results["captions"][name] for name in names}})


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
