import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from turnmark.pipelines.store.database import Store, sqlite_url
from turnmark.pipelines.store.tables import metadata, settings
from turnmark.pipelines.store.versions import DATABASE_FORMAT, alembic_config, stored_format


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_store(request, tmp_path):
    store = Store(
        sqlite_url(tmp_path / "a.db")
        if request.param == "sqlite"
        else request.getfixturevalue("postgres_url")
    )
    yield store
    store.close()


def test_the_migrations_lead_to_the_tables_of_today(empty_store):
    with empty_store.write() as connection:
        command.upgrade(alembic_config(connection), "head")
        assert stored_format(connection) == DATABASE_FORMAT
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_format_is_refused(study):
    project = study(items=1)
    project.sql(f"UPDATE alembic_version SET version_num = '{DATABASE_FORMAT + 1}'")
    assert "newer than this turnmark reads" in project.run("status", status=2).stderr


def test_a_transaction_that_fails_changes_nothing(study):
    store = study(items=1).project.store
    with pytest.raises(ZeroDivisionError), store.write() as connection:
        connection.execute(settings.insert().values(name="a", value="b"))
        raise ZeroDivisionError
    with store.read() as connection:
        assert connection.scalar(sa.select(settings.c.value).where(settings.c.name == "a")) is None


def test_a_reader_sees_one_moment_and_holds_nobody_up(study):
    project = study(items=2)
    worker, count = project.worker("a"), "SELECT count(*) FROM judgements"
    with project.project.store.read() as connection:
        assert connection.exec_driver_sql(count).scalar() == 0
        worker.finish()
        assert connection.exec_driver_sql(count).scalar() == 0
    assert project.sql(count) == [(2,)]


def test_sqlite_commits_to_disk(tmp_path):
    store = Store(sqlite_url(tmp_path / "a.db"))
    with store.read() as connection:
        pragmas = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")
        ]
    store.close()
    assert pragmas == ["wal", 2]


def test_a_damaged_file_gets_a_message(run, tmp_path, monkeypatch):
    monkeypatch.delenv("TURNMARK_DATABASE_URL", raising=False)
    run("init", tmp_path)
    (tmp_path / "turnmark.db").write_text("not a database, " * 100)
    assert "turnmark.db: file is not a database." in run("-C", tmp_path, "status", status=1).stderr


def test_a_server_that_is_away_is_named_without_its_password(run, tmp_path, monkeypatch):
    run("init", tmp_path)
    monkeypatch.setenv("TURNMARK_DATABASE_URL", f"postgresql://lead:hunter2@/study?host={tmp_path}")
    error = run("-C", tmp_path, "status", status=1).stderr
    assert "lead:***@/study" in error
    assert "hunter2" not in error
