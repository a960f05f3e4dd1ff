from pathlib import Path

import pytest
import yaml
from hypothesis import given, strategies

from handlab import yaml_files
from handlab.errors import InputError

EXPANDING = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 10))
MERGING = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1},' * 9}]}}\n" for n in range(1, 10))
HOSTILE = {
    "expanding": (EXPANDING, "100,000 values"),
    "merging": (MERGING, "100,000 values"),
    "recursive": ("model: &a [*a]", "inside what it stands for"),
    "deep": ("model: " + "[" * 5000 + "]" * 5000, "32 deep"),
    "deep by aliases": ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 50)), "32 deep"),
    "large": ("# " + "x" * 2**20, "megabyte"),
}
COMMANDS = [
    "reproduce bad.yaml",
    "sweep bad.yaml --local",
    "fit --config bad.yaml",
    "fit --data bad.yaml",
    "fit --config outer.yaml",
    "predict . --camera bad.yaml --out out",
]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_every_reader_of_yaml_refuses_what_is_past_a_limit(handlab_fails, command, kind):
    text, message = HOSTILE[kind]
    Path("bad.yaml").write_text(text)
    Path("outer.yaml").write_text("trainer: bad.yaml")
    assert message in handlab_fails(*command.split())


def test_a_value_on_the_command_line_has_the_same_limits(handlab_fails):
    assert "inside what it stands for" in handlab_fails("reproduce", "dsf", "--set", "model.x=&a [*a]")


def size_of(value):
    if not isinstance(value, list):
        return 1, 0
    sizes = [size_of(item) for item in value]
    return 1 + sum(count for count, _ in sizes), 1 + max((depth for _, depth in sizes), default=0)


@given(strategies.recursive(strategies.integers(), lambda inner: strategies.lists(inner).map(lambda items: items * 2)))
def test_the_limits_are_on_the_values_with_their_aliases_written_out(value):
    (count, depth), text = size_of([value]), yaml.safe_dump([value])
    with pytest.MonkeyPatch.context() as patch:
        for most_values, most_depth in ((count - 1, depth), (count, depth - 1), (count, depth)):
            patch.setattr(yaml_files, "MAX_VALUES", most_values)
            patch.setattr(yaml_files, "MAX_DEPTH", most_depth)
            if (most_values, most_depth) == (count, depth):
                yaml_files.check_limits(text)
            else:
                with pytest.raises(InputError):
                    yaml_files.check_limits(text)
