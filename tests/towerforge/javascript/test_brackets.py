import pytest

from towerforge.javascript.brackets import unclosed_call_line

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("source", "error_line", "line"),
    [
        ("a();\nb(1\nc();", 3, 2),
        ("a(1\nb(2\nc();", 2, 1),
        ("a(')' /* ) */\n// )\nb();", 3, 1),
        ("a({ b: 1\nc();", 2, 1),
        ("a(() => {\n  b();\n  c(1\n  d();\n});", 4, 3),
        ("a(() => {\n  b(1,\n});", 3, 2),
        ("a\n  .b()\n  .c(1\nd();", 4, 3),
    ],
)
def test_the_call_that_is_left_open_is_found(source, error_line, line):
    assert unclosed_call_line(source, error_line) == line


@pytest.mark.parametrize(
    ("source", "error_line"),
    [
        ("a(\n  1 2,\n);", 2),
        ("a({\n  b: 1;\n});", 2),
        ("a([\n  [1, 2),\n]);", 2),
        ("a({\n  b: c(1 2\n});", 2),
        ("a(() => {\n  b();\n  const = 1;", 3),
        ("const a = /\\(/\nconst = 1", 2),
        ("<p>(</p><script>\nconst = 1;\n</script>", 2),
        ("a(1", 5),
    ],
)
def test_other_errors_keep_their_line(source, error_line):
    assert unclosed_call_line(source, error_line) is None
