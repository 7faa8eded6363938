import pytest

from grading.limits import Limits
from inspection.errors import UserError
from inspection.toml_files import read_toml


def test_a_file_from_notepad(tmp_path):
    (tmp_path / "limits.toml").write_bytes("\ufeff# mm²\r\nsensitivity = 1.5\r\n".encode())
    assert read_toml(tmp_path / "limits.toml", Limits) == Limits(sensitivity=1.5)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"# a\r\nsensitivity = 1,5\r\n", "line 2.*decimal point"),
        ("sensitivity =\u00a01.5".encode(), "no-break space"),
        ("[[zones]]\nname = \u201ctail\u201d".encode(), "left double quotation mark"),
        (b"sensitivity =", "not valid TOML"),
        ("sensitivity = 1.5".encode("utf-16"), "save it again as UTF-8"),
    ],
)
def test_a_slip_is_named(tmp_path, data, message):
    (tmp_path / "limits.toml").write_bytes(data)
    with pytest.raises(UserError, match=message):
        read_toml(tmp_path / "limits.toml", Limits)
