import pytest
from playwright.sync_api import expect

from tests.support.browser import press, serious_findings

pytestmark = pytest.mark.browser

QUESTION = {
    "kind": "choice",
    "prompt": "Which?",
    "labels": ["chat", "task", "constructor"],
    "hints": {"chat": "Talk"},
}
ITEM = {"turns": [{"speaker": "user", "text": "Hello."}], "target": 0}


def send_key(page, **event):
    page.evaluate(
        "(event) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {...event, bubbles: true}))",
        event,
    )


def test_a_key_or_a_click_answers_at_once(bench):
    page = bench.mount(QUESTION, ITEM)
    press(page, "4", "Enter", "2")
    page.get_by_role("button", name="chat Talk").click()
    assert bench.answers == ["task", "chat"]


def test_a_held_key_answers_once_and_shortcuts_and_input_methods_never(bench):
    page = bench.mount(QUESTION, ITEM)
    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    send_key(page, key="2", code="Digit2", isComposing=True)
    send_key(page, key="2", code="Digit2", keyCode=229)
    send_key(page, key="2", code="Digit2", ctrlKey=True)
    assert bench.answers == ["chat"]


def test_enter_held_on_a_focused_button_answers_once(bench):
    page = bench.mount(QUESTION, ITEM)
    press(page, "Tab", "Tab")
    for _ in range(3):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert bench.answers == ["task"]


def test_keys_work_on_french_arabic_and_russian_keyboards(bench):
    page = bench.mount({**QUESTION, "labels": [f"label {n}" for n in range(1, 13)]}, ITEM)
    send_key(page, key="é", code="Digit2")
    send_key(page, key="٣", code="Digit3")
    send_key(page, key="й", code="KeyQ")
    assert bench.answers == ["label 2", "label 3", "label 11"]


def test_many_labels_get_letters_and_a_search(bench):
    page = bench.mount({**QUESTION, "labels": [f"intent {n}" for n in range(77, 0, -1)]}, ITEM)
    press(page, "0", "w", "/")
    page.keyboard.type("Intent 1")
    assert bench.answers == ["intent 68", "intent 66"]
    press(page, "Enter")
    assert bench.answers[2:] == ["intent 1"]
    expect(page.locator(".target")).to_be_in_viewport(ratio=1)


def test_several_labels_toggle_and_none_has_to_be_said_twice(bench):
    page = bench.mount({**QUESTION, "multiple": True}, ITEM)
    press(page, "3", "2", "1", "2", "Enter")
    assert bench.answers == [["chat", "constructor"]]
    assert serious_findings(page) == []
    press(page, "1", "3", "Enter")
    assert len(bench.answers) == 1
    press(page, "Enter")
    assert bench.answers[1] == []


def test_enter_takes_a_suggestion(bench):
    page = bench.mount(QUESTION, ITEM, value="task")
    expect(page.get_by_role("button", pressed=True)).to_contain_text("task")
    press(page, "Enter")
    assert bench.answers == ["task"]


def test_read_only_shows_the_label_and_takes_no_key(bench):
    page = bench.mount(QUESTION, ITEM, value="task", readOnly=True)
    press(page, "1", "Enter")
    expect(page.locator(".controls")).to_have_text("task")
    assert (bench.value, bench.answers) == ("task", [])


@pytest.mark.parametrize("target", [0, 40, 79])
def test_the_turn_and_the_labels_stay_in_view_however_long_the_context(bench, target):
    turns = [{"speaker": "ab"[n % 2], "text": f"turn {n} " * 25} for n in range(80)]
    page = bench.mount(QUESTION, {"turns": turns, "target": target})
    for top in (None, 0, 1e6):
        page.locator(".dialogue").evaluate("(node, top) => top === null || (node.scrollTop = top)", top)
        expect(page.locator(".target .text")).to_be_in_viewport(ratio=1)
        expect(page.locator(".labels")).to_be_in_viewport(ratio=0.99)
