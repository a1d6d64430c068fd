from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.study import text_of


def test_open_tasks_are_the_same_until_answered(study):
    worker = study(items=25).worker("a")
    first = worker.tasks()
    assert len(first) == 10
    assert worker.tasks() == first
    worker.answer(first[:3])
    assert worker.tasks() == first[3:]


def test_ahead_leases_one_more_page_and_no_further(study):
    worker = study(items=40).worker("a")
    tasks = worker.tasks(ahead=1)
    assert sorted(Counter(task["page"] for task in tasks).values()) == [10, 10]
    assert worker.tasks(ahead=1) == tasks


def test_twenty_workers_at_once_never_take_an_item_past_its_target(study):
    project = study(items=15, crowd={"judgements": 10, "page_size": 4})
    workers = project.workers(*(f"w{number}" for number in range(20)))

    def work(worker):
        done = worker.finish()
        while not worker.next()["done"]:
            done += worker.finish()
        return [text_of(task) for task in done]

    with ThreadPoolExecutor(20) as pool:
        seen = list(pool.map(work, workers))
    assert all(len(texts) == len(set(texts)) for texts in seen)
    assert set(Counter(text for texts in seen for text in texts).values()) == {10}
    assert project.status() == {"items": 15, "judgements": 150, "complete": 15}


def test_a_worker_waits_while_others_hold_the_rest(study):
    a, b = study(items=3).workers("a", "b")
    held = a.tasks()
    assert (b.next()["tasks"], b.next()["done"]) == ([], False)
    a.answer(held)
    assert b.next()["done"] is True


def test_an_expired_lease_returns_to_the_pool(study):
    project = study(items=3)
    a, b = project.workers("a", "b")
    held = a.tasks()
    a.answer(held[:1])
    project.expire_leases()
    assert {text_of(task) for task in b.tasks()} == {text_of(task) for task in held[1:]}


def test_a_late_answer_is_kept_but_counts_only_where_a_place_is_free(study):
    project = study(items=2)
    a, b = project.workers("a", "b")
    held = a.tasks()
    project.expire_leases()
    taken = b.tasks()
    b.answer(taken[:1], "task")
    a.answer(held, "chat")
    assert project.status()["judgements"] == 1
    assert project.sql("SELECT count(*) FROM judgements") == [(3,)]
    b.send({"task": taken[1]["id"], "skip": True})
    assert sorted(row["label"] for row in project.labels().values()) == ["chat", "task"]


def test_a_worker_who_returns_gets_the_same_tasks_back(study):
    project = study(items=3)
    worker = project.worker("a")
    held = worker.tasks()
    project.expire_leases()
    assert [task["id"] for task in worker.tasks()] == [task["id"] for task in held]


def test_an_answer_renews_the_lease(study):
    project = study(items=3)
    a, b = project.workers("a", "b")
    held = a.tasks()
    project.expire_leases()
    a.answer(held[:1])
    assert b.tasks() == []


def test_a_skipped_item_goes_to_others_and_not_back(study):
    a, b = study(items=1).workers("a", "b")
    (task,) = a.tasks()
    a.send({"task": task["id"], "skip": True})
    assert a.next()["done"] is True
    assert [text_of(each) for each in b.tasks()] == [text_of(task)]


def test_an_item_that_comes_back_far_behind_the_cursor_is_still_finished(study):
    project = study(items=150, crowd={"judgements": 2, "page_size": 50})
    a, b, c = project.workers("a", "b", "c")
    b.answer(b.tasks())
    b.answer(b.tasks())
    held = b.tasks()
    c.finish()
    assert len(a.finish()) == 0
    b.answer(held[:-1])
    project.expire_leases()
    assert len(a.finish()) == 1
    assert project.status()["complete"] == 150


def test_a_worker_is_not_given_what_they_judged_elsewhere(study):
    project = study(items=2, crowd={"judgements": 2})
    project.import_rows([("d0:1", "a", "chat")])
    assert [text_of(task) for task in project.worker("A").tasks()] == ["utterance 1"]


def test_max_per_worker_ends_the_work(study):
    worker = study(items=30, crowd={"max_per_worker": 13}).worker("a")
    assert worker.next()["progress"] == {"answered": 0, "left": 13}
    assert len(worker.finish()) == 13
    assert worker.next()["done"] is True


def test_only_the_overlap_gets_more_judgements(study):
    project = study(items=12, crowd={"overlap": {"items": 4, "judgements": 3}})
    assert [len(worker.finish()) for worker in project.workers("a", "b", "c", "d")] == [12, 4, 4, 0]


def test_a_higher_target_reopens_finished_items(study):
    project = study(items=4)
    project.worker("a").finish()
    project.change("crowd", judgements=2)
    assert project.status()["complete"] == 0
    assert len(project.worker("b").finish()) == 4


def test_the_senior_is_asked_to_settle_what_others_split_on(study):
    project = study(items=3, crowd={"judgements": 2}, decide={"split": "adjudicate", "senior": "lead"})
    a, b, senior = project.workers("a", "b", "Lead")
    a.finish("chat")
    b.finish(lambda task: "task" if text_of(task) == "utterance 1" else "chat")
    before = project.summary()["agreement"]
    assert [text_of(task) for task in senior.finish("task")] == ["utterance 1"]
    row = project.labels()["d1:1"]
    assert (row["label"], row["reason"], row["judgements"]) == ("task", "adjudicated", "2")
    assert project.summary()["agreement"] == before


@pytest.mark.parametrize(("full_share", "judgements"), [(0, 3 * 6), (1, 5 * 6)])
def test_stopping_early_leases_the_fewest_that_could_settle_an_item(study, full_share, judgements):
    project = study(items=6, crowd={"judgements": 5, "stop_early": True, "full_share": full_share})
    workers = project.workers(*"abcdef")
    pages = [worker.tasks() for worker in workers]
    assert sum(map(len, pages)) == judgements
    for worker, page in zip(workers, pages, strict=True):
        worker.answer(page)
    assert project.status() == {"items": 6, "judgements": judgements, "complete": 6}


def test_a_stopped_item_reopens_when_a_vote_changes(study):
    project = study(items=1, crowd={"judgements": 3, "stop_early": True, "full_share": 0})
    a, b, c = project.workers("a", "b", "c")
    a.finish("chat")
    tasks = b.finish("chat")
    assert c.next()["done"] is True
    b.answer(tasks, "task")
    assert len(c.tasks()) == 1


def test_a_pilot_that_is_set_aside_is_asked_again_of_the_same_worker(study):
    project = study(items=10, build=False)
    project.run("build", "--pilot", 3)
    worker = project.worker("a")
    worker.finish("task")
    project.run("set-aside", "intent")
    assert project.status() == {"items": 3, "judgements": 0, "complete": 0}
    project.run("build")
    assert len(worker.finish("chat")) == 10
    assert {row["label"] for row in project.labels().values()} == {"chat"}
    assert project.sql("SELECT count(*) FROM judgements") == [(13,)]
    assert "no pilot" in project.run("set-aside", "intent", status=2).stderr


def test_an_imported_answer_counts_though_it_equals_one_that_was_set_aside(study):
    project = study(items=2, build=False)
    project.run("build", "--pilot", 2)
    project.import_rows([("d0:1", "a", "chat"), ("d1:1", "a", "chat")])
    project.run("set-aside", "intent")
    for _ in range(2):
        project.import_rows([("d0:1", "a", "chat"), ("d1:1", "a", "task")])
    assert project.status() == {"items": 2, "judgements": 2, "complete": 2}
    assert project.sql("SELECT count(*) FROM judgements") == [(4,)]


def test_the_seq_of_a_pilot_answer_does_not_block_the_new_one(study):
    project = study(items=1, build=False)
    project.run("build", "--pilot", 1)
    worker = project.worker("a")
    worker.send({"task": worker.tasks()[0]["id"], "value": "task", "seq": 50})
    project.run("set-aside", "intent")
    worker.send({"task": worker.tasks()[0]["id"], "value": "chat", "seq": 1})
    assert project.status()["complete"] == 1
