"""No acknowledged answer is lost or doubled, whatever happens to the server or its database."""

import random
import resource
import time

import httpx
import pytest

import turnmark
from tests.support.load import Load, Server
from tests.support.postgres import running_postgres

pytestmark = pytest.mark.faults


def invited(project, count):
    return turnmark.invite(project.project, [f"w{number}" for number in range(count)])


@pytest.fixture
def postgres(monkeypatch):
    with running_postgres() as server:
        monkeypatch.delenv("TURNMARK_TEST_POSTGRES", raising=False)
        monkeypatch.setenv("TURNMARK_DATABASE_URL", server.url)
        yield server


def test_a_hundred_kills_under_load(study):
    project = study(items=10_000, crowd={"judgements": 3})
    server, rng = Server(project.folder), random.Random(0)
    with Load(invited(project, 8), [server.url]) as load:
        for _ in range(100):
            with server:
                load.wait_for(rng.randint(5, 25))
                time.sleep(rng.uniform(0, 0.02))
    load.assert_all_stored_once(project, target=3)
    assert len(load.acknowledged) >= 500


def test_postgresql_crashes_and_restarts_under_load(postgres, study):
    project = study(items=5000, crowd={"judgements": 3})
    with Server(project.folder) as server, Load(invited(project, 8), [server.url]) as load:
        for _ in range(5):
            load.wait_for(60)
            postgres.crash()
            assert httpx.get(f"{server.url}/healthz", trust_env=False).status_code == 503
            postgres.start()
        load.wait_for(60)
    project.close()
    load.assert_all_stored_once(project, target=3)


def test_three_servers_share_one_postgresql_with_no_double_lease(postgres, study):
    project = study(items=150, crowd={"judgements": 7, "page_size": 4})
    with Server(project.folder) as one, Server(project.folder) as two, Server(project.folder) as three:  # noqa: SIM117
        with Load(invited(project, 20), [one.url, two.url, three.url], seconds=180) as load:
            load.wait_until_done()
    load.assert_all_stored_once(project, target=7)
    assert project.status() == {"items": 150, "judgements": 1050, "complete": 150}
    assert project.sql("SELECT count(*) FROM tasks") == [(1050,)]


def test_a_disk_with_no_room_gives_an_error_and_no_false_acknowledgement(study):
    """A limit on the size of files makes writes fail partway, as a full disk does, and needs no mount."""
    project = study(items=200)
    (invitation,) = invited(project, 1)
    project.close()
    stored = 0
    with Server(project.folder) as server:
        client = httpx.Client(
            base_url=f"{server.url}/api/v1/stages/intent",
            headers={"Authorization": f"Bearer {invitation.token}"},
            trust_env=False,
        )
        tasks = client.post("next", json={"ahead": 1}).json()["tasks"]
        room = (project.folder / "turnmark.db-wal").stat().st_size + 100_000
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        answers = [{"answers": [{"task": task["id"], "value": "chat"}]} for task in tasks]
        while (reply := client.post("answers", json=answers[stored])).status_code == 200:
            stored += 1
        assert (reply.status_code, reply.json()["error"]["code"]) == (503, "not_stored")
        assert project.status()["judgements"] == stored > 0

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert client.post("answers", json=answers[stored]).status_code == 200
        client.close()
    assert project.status()["judgements"] == stored + 1
