import pytest

from tests.support.study import honestly, text_of

TRAINING = "text,label,explanation\ncheck one is chat,chat,It asks for nothing.\ncheck two is task,task,\n"
TEST = "text,label\ncheck a is chat,chat\ncheck b is task,task\ncheck c is task,task\ncheck d is chat,chat\n"


def test_no_task_comes_before_consent(study):
    project = study(top={"consent": "consent.md"}, files={"consent.md": "We **store** answers. <script>"})
    worker = project.worker("a")
    assert worker.call("me")["consent"] == {
        "html": "<p>We <strong>store</strong> answers. &lt;script&gt;</p>\n",
        "given": None,
    }
    assert (worker.next()["state"], worker.tasks()) == ("consent", [])
    worker.call("consent", {"accept": False})
    assert (worker.next()["state"], worker.next()["done"]) == ("declined", True)
    worker.call("consent", {"accept": True})
    assert len(worker.tasks()) == 10


def test_training_gives_feedback_and_comes_once(study):
    project = study(items=2, crowd={"training": "training.csv"}, files={"training.csv": TRAINING})
    worker = project.worker("a")
    tasks = worker.tasks(ahead=1)
    assert [(task["phase"], text_of(task)) for task in tasks] == [
        ("training", "check one is chat"),
        ("training", "check two is task"),
    ]
    first, second = worker.answer(tasks, "task")["feedback"]
    assert first == {
        "task": tasks[0]["id"],
        "correct": False,
        "expected": "chat",
        "explanation": "It asks for nothing.",
    }
    assert second["correct"] is True
    assert {task["phase"] for task in worker.finish()} == {"work"}
    assert project.status()["judgements"] == 2


@pytest.mark.parametrize(("wrong", "state"), [(1, "working"), (2, "unqualified")])
def test_the_qualification_takes_its_pass_share_and_gives_no_feedback(study, wrong, state):
    crowd = {"qualification": {"file": "test.csv", "pass_share": 0.75}}
    worker = study(crowd=crowd, files={"test.csv": TEST}).worker("a")
    tasks = worker.tasks()
    assert worker.answer(tasks[:wrong], "ambiguous") == {"stored": wrong}
    worker.answer(tasks[wrong:], honestly())
    assert worker.next()["state"] == state


def test_letting_a_qualification_expire_does_not_start_it_afresh(study):
    project = study(crowd={"qualification": "test.csv"}, files={"test.csv": TEST})
    worker = project.worker("a")
    tasks = worker.tasks()
    worker.answer(tasks[:2], "ambiguous")
    project.expire_leases()
    assert worker.tasks() == tasks[2:]
    worker.answer(tasks[2:], honestly())
    assert worker.next()["state"] == "unqualified"
