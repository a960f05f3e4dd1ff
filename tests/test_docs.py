import re
import shlex

import pytest

from docs.tables import with_current_tables
from handlab.cli.main import TRAINER_VERBS, build_parser
from handlab.training.configs import shipped_or_own
from tests.helpers import REPOSITORY

PAGES = {path: path.read_text(encoding="utf-8") for path in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]}
COMMANDS = [line for page in PAGES.values() for line in re.findall(r"^handlab (.*)", page.replace("\\\n", ""), re.M)]


@pytest.mark.parametrize("name", ["dsf", "depth-gan", "gestures", "rgb-hands", "tripose"])
def test_results_tables_match_their_files(name):
    page = PAGES[REPOSITORY / f"docs/{name}.md"]
    edited = page.replace("| Runs |", "| Edited |")
    assert edited != page
    assert with_current_tables(edited) == page


def test_links_lead_somewhere():
    links = [path.parent / link for path, page in PAGES.items() for link in re.findall(r"]\((?!http)([^)#]+)", page)]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_use_real_options_and_files(command):
    words = shlex.split(command, comments=True)
    assert words[0] in TRAINER_VERBS or build_parser().parse_args(words).verb == words[0]
    assert all(shipped_or_own(word).exists() for word in words if word.startswith("experiments/"))


def test_the_python_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGES[REPOSITORY / "docs/python.md"], re.S):
        exec(example, names)
    assert names["hand"].joints_xyz_mm.shape == (21, 3)
    assert names["pose"].grad.any()
