from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, strategies
from hypothesis.extra.numpy import arrays

from datamodules.formats.tables import read_counted_rows, read_named_rows, read_rows
from handlab.errors import InputError


def rows_of(text, reader=read_rows, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return reader(path, **options)


@given(
    arrays(float, (3, 4), elements=strategies.floats(-1e4, 1e4)),
    strategies.sampled_from([" ", "\t", ",", ";", ", ", "   "]),
    strategies.sampled_from(["\n", "\r\n", "\r", " \r\r\n", "\n\n", "\n,,,\n"]),
    strategies.sampled_from(["", "\ufeff", "# by hand\n", "u1 v1 d1 u2\n", "NYU test 2014\n\n"]),
)
def test_a_file_reads_the_same_however_it_was_saved(values, separator, line_end, start):
    text = start + "".join(separator.join(f"{value:.17e}" for value in row) + line_end for row in values)
    np.testing.assert_array_equal(rows_of(text), values)


def test_an_invalid_row_keeps_its_place():
    rows = rows_of("invalid invalid invalid\n1 2 3\n", allow_invalid=True)
    np.testing.assert_array_equal(rows, [[np.nan] * 3, [1, 2, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("1 2 3\n4 5\n", "line 2 has 2 numbers"),
        ("1 2 x\n4 5 6\n", "line 1: could not convert"),
        ("1 2 3\nsee notes\n", "line 2: could not convert"),
        ("#DIV/0! 2e1 3e1\n4 5 6\n", "line 1: could not convert"),
        ("1 nan 3\n", "not finite"),
        ("invalid\n1 2 3\n", "line 1"),
        ("1,5;2,5;3,5\n", "decimal commas"),
        ("1 2 3".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        rows_of(text)


@given(
    strategies.sampled_from(["a/image_0.png", "1 75/IMAGE.PNG", "手/b,1.png"]),
    strategies.sampled_from([" ", "\t", ",", ";"]),
    strategies.sampled_from(["\n", "\r\n", " \r\r\n", "\t\n\n"]),
    strategies.sampled_from(["", "\ufeff", "name u v d\n", "# see a.png\n"]),
    strategies.sampled_from(["{}", '"{}"']),
)
def test_named_rows_read_the_same_however_they_were_saved(name, separator, line_end, start, quoting):
    line = separator.join([quoting.format(name.replace("/", "\\")), "1.5", "-2", "3e2"]) + line_end
    names, rows = rows_of(start + 2 * line, read_named_rows)
    assert names == [name] * 2
    np.testing.assert_array_equal(rows, [[1.5, -2, 300]] * 2)


@pytest.mark.parametrize(
    ("text", "reader", "message"),
    [
        ("a.png 1 2\n3 4\n", read_named_rows, "line 2 does not start with the name"),
        ("a.png\nb.png 1 2\n", read_named_rows, "line 1 has no numbers"),
        ("a.png x y\nb.png 1 2\n", read_named_rows, "line 1: could not convert"),
        ("1 2 3\n", read_counted_rows, "only the number of frames"),
        ("3\n1 2\n", read_counted_rows, "has 3 frames, but it has 1 rows"),
    ],
)
def test_a_broken_label_file_is_refused(text, reader, message):
    with pytest.raises(InputError, match=message):
        rows_of(text, reader)
