import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session
from typer.testing import CliRunner

from inspection.cli.commands.users import users
from inspection.display.users import password_fits
from inspection.errors import UserError
from inspection.records.database import open_station
from inspection.records.models import AuditRow, UserRow


@pytest.fixture
def run(tmp_path):
    def run(*arguments, password=None):
        result = CliRunner().invoke(users, [*arguments, "--data", str(tmp_path)], password, catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return run


def rows(data, model):
    engine = open_station(data)
    with Session(engine) as session:
        found = session.scalars(select(model)).all()
    engine.dispose()
    return found


def test_a_users_life(run, tmp_path):
    run("add", "Olive", password="first password\n")
    assert run("list") == "olive\toperator\n"
    run("role", "olive", "engineer")
    run("password", "olive", password="\ufeffsecond pässword\r\n".encode())
    (user,) = rows(tmp_path, UserRow)
    assert user.role == "engineer" and user.password_hash.startswith("$argon2id$")
    assert password_fits(user, "second pa\u0308ssword") and not password_fits(user, "first password")
    run("remove", "olive")
    assert "no users" in run("list")
    changes = rows(tmp_path, AuditRow)
    assert [change.action for change in changes] == ["add user", "set role", "set password", "remove user"]
    assert not any("argon2" in str(vars(change)) for change in changes)


@pytest.mark.parametrize(
    ("arguments", "password", "message"),
    [
        (["add", "erin"], "short\n", "from 8 to 256 characters"),
        (["add", "erin"], "", "from 8 to 256 characters"),
        (["add", "two words"], "long enough\n", "cannot be a name"),
        (["add", "OLIVE"], "long enough\n", "already a user"),
        (["remove", "erin"], None, "no user 'erin'"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(run, arguments, password, message):
    run("add", "olive", password="first password\n")
    with pytest.raises(UserError, match=message):
        run(*arguments, password=password)
    assert run("list") == "olive\toperator\n"
