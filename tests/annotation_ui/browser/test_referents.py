import base64
import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import pick_referents, press, serious_findings

pytestmark = pytest.mark.browser

QUESTION = {"kind": "referents", "prompt": "Which?", "flags": ["ambiguous", "unidentifiable"]}
TURNS = [{"speaker": "a", "text": "🔴 the dark one"}, {"speaker": "b", "text": "I see it"}]
SPANS = [{"id": "0:2-14", "turn": 0, "start": 2, "end": 14}, {"id": "1:6-8", "turn": 1, "start": 6, "end": 8}]


def dots(*ids):
    return [
        {"id": id, "x": 100 + 60 * n, "y": 215, "size": 9, "color": "rgb(80,80,80)"}
        for n, id in enumerate(ids)
    ]


def item(first=None):
    views = {"a": dots("7", "8", "9") if first is None else first, "b": dots("9", "3")}
    return {"turns": TURNS, "target": None, "spans": SPANS, "views": views}


def picked(*entities, flags=()):
    return {"entities": list(entities), "flags": list(flags)}


def place(page, entity, within):
    """An entity's left, top, width and height, as shares of the element that it is drawn on."""
    inner, outer = (page.locator(each).bounding_box() for each in (f'[data-entity="{entity}"]', within))
    width, height = outer["width"], outer["height"]
    left, top = inner["x"] - outer["x"], inner["y"] - outer["y"]
    return left / width, top / height, inner["width"] / width, inner["height"] / height


@pytest.mark.parametrize("by", ["mouse", "keys"])
def test_each_span_is_answered_in_its_speakers_view(bench, by):
    page = bench.mount(QUESTION, item())
    expect(page.locator("mark.current")).to_have_text("the dark one")
    value = {"0:2-14": picked("7", "9"), "1:6-8": picked("3", flags=["ambiguous"])}
    pick_referents(page, value, by=by)
    assert bench.answers == [value]
    assert page.locator("[data-entity]").count() == 2


def test_no_span_is_passed_over_and_none_has_to_be_said_twice(bench):
    page = bench.mount(QUESTION, item())
    press(page, "ArrowRight", "1", "Enter", "2", "2", "Enter")
    expect(page.locator(".status")).to_contain_text("Nothing is picked")
    assert serious_findings(page) == []
    press(page, "Enter", "Enter")
    assert bench.answers == [{"0:2-14": picked(), "1:6-8": picked("9")}]


def test_a_draft_resumes_at_the_first_open_span(bench):
    page = bench.mount(QUESTION, item(), value={"0:2-14": picked("8")})
    press(page, "w", "Enter")
    assert bench.answers == [{"0:2-14": picked("8"), "1:6-8": picked(flags=["unidentifiable"])}]


@pytest.mark.parametrize("scale", [0.001, 1, -5000])
def test_dots_fit_whatever_their_coordinates(bench, scale):
    view = [
        {"id": str(n), "x": x * scale, "y": y * scale, "size": 4 * n + 4}
        for n, (x, y) in enumerate([(0, 0), (900, 500)])
    ]
    page = bench.mount(QUESTION, item(view))
    small, large = place(page, "0", ".plane"), place(page, "1", ".plane")
    assert all(
        left > 0 and top > 0 and left + width < 1 and top + height < 1
        for left, top, width, height in (small, large)
    )
    assert (large[0] - small[0]) * (1 if scale > 0 else -1) > 0.5
    assert large[2] == pytest.approx(2 * small[2], rel=0.05)


def test_onecommon_dots_keep_their_place_in_the_round_view(bench):
    page = bench.mount(QUESTION, item([{"id": "1", "x": 215, "y": 15, "size": 9, "color": "rgb(80,80,80)"}]))
    left, top, width, height = place(page, "1", ".round")
    assert (left + width / 2, top + height / 2, width) == pytest.approx((0.5, 25 / 450, 18 / 450), abs=0.004)
    expect(page.locator(".dot")).to_have_css("background-color", "rgb(80, 80, 80)")


def test_boxes_lie_over_their_image_and_a_small_one_can_be_clicked_inside_a_large_one(bench):
    file = io.BytesIO()
    Image.new("RGB", (400, 200), "teal").save(file, "PNG")
    image = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    view = [
        {"id": "cup", "name": "cup", "box": [100, 50, 80, 60], "image": image},
        {"id": "table", "box": [0, 0, 400, 200], "image": image},
    ]
    page = bench.mount(QUESTION, item(view))
    page.locator('[data-entity="cup"]').click()
    assert place(page, "cup", ".picture img") == pytest.approx((0.25, 0.25, 0.2, 0.3), abs=0.005)
    assert bench.value == {"0:2-14": picked("cup")}


def test_a_missing_image_leaves_a_list(bench):
    page = bench.mount(QUESTION, item([{"id": "1", "name": "cup", "box": [0, 0, 5, 5], "image": "none.png"}]))
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    page.get_by_role("button", name="cup").click()
    assert bench.value == {"0:2-14": picked("1")}


def test_a_long_list_of_names_shares_no_key_with_the_flags(bench):
    page = bench.mount(QUESTION, item([{"id": str(n), "name": f"<b>thing {n}</b>"} for n in range(1, 41)]))
    press(page, "0", "q", "e")
    page.get_by_role("button", name="<b>thing 40</b>").click()
    assert bench.value == {"0:2-14": picked("10", "11", "40", flags=["ambiguous"])}


def test_read_only_steps_through_the_answer(bench):
    value = {"0:2-14": picked("8"), "1:6-8": picked("3")}
    page = bench.mount(QUESTION, item(), value=value, readOnly=True)
    page.locator('[data-entity="7"]').click()
    press(page, "3", "Enter", "ArrowRight")
    expect(page.get_by_role("button", pressed=True)).to_have_attribute("data-entity", "3")
    assert (bench.value, bench.answers) == (value, [])
