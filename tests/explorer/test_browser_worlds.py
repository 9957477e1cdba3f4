"""Large worlds, the controls and playing, in headless Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import worldgen as wg
from tests.explorer.driving import explorer
from tests.explorer.helpers import pixels_of, sources
from worldgen.gym import Env
from worldgen.spec.sources import bundled_names


@pytest.fixture(scope="module")
def bundled():
    with explorer() as address:
        yield address


def test_a_repeat_is_one_plate_and_placement_one_node_until_they_are_opened(visit, bundled):
    page = visit("scene=clevr", bundled)
    names = ["size", "placement", "x", "y", "shape", "color", "material", "rotation"]
    expect(page.locator("#graph .plate .name")).to_have_text(names)
    expect(page.locator("#graph .plate b")).to_have_text("object<i> × 10")  # noqa: RUF001
    expect(page.locator("#graph .arrow")).to_have_count(6)
    page.get_by_label("Open object<i>").check()
    expect(page.locator("#graph .plate b")).to_have_text([f"object{number}" for number in range(1, 11)])
    page.get_by_label("Open placement").check()
    expect(page.locator("#graph .arrow")).to_have_count(len(wg.load("clevr").edges))
    expect(page.locator("#graph .hub")).to_have_count(0)


def test_an_object_is_found_by_words_and_by_a_click(visit, bundled):
    page = visit("scene=clevr", bundled)
    shown, properties = page.locator("#variables label:visible"), "shape color material size x y rotation"
    for words, number in ("object 3", 3), ("Object1", 1):
        page.get_by_label("Find a variable").fill(words)
        expect(shown).to_have_text([re.compile(f"^object{number}_{name}") for name in properties.split()])

    mask, image = wg.load("clevr").samples(1)[0]["mask"], page.locator("#sheet img").first
    number = np.bincount(mask.ravel())[1:].argmax() + 1
    places, box = np.argwhere(mask == number), image.bounding_box()
    scale = box["width"] / mask.shape[1]
    y, x = (places[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()] + 0.5) * scale
    image.click(position={"x": x, "y": y})
    expect(shown).to_have_text([re.compile(f"^object{number}_{name}") for name in properties.split()])
    expect(page.locator("#sheet .mark").first).to_be_visible()
    mark, box = page.locator("#sheet .mark").first.bounding_box(), image.bounding_box()
    found = [mark["y"] - box["y"], mark["x"] - box["x"], mark["height"], mark["width"]]
    assert found == pytest.approx(np.r_[places.min(axis=0), np.ptp(places, axis=0) + 1] * scale, abs=1)

    image.click(position={"x": 5, "y": 5})
    expect(page.locator("dialog figcaption")).to_have_text(["image", "mask"])
    assert page.locator("dialog img").first.bounding_box()["width"] > 2 * box["width"]
    assert sources(page, "dialog img") == sources(page, "#sheet img")[:2]


def test_a_counterfactual_shows_rows_that_change_and_marks_the_object(visit, bundled):
    page = visit("scene=clevr&at.object3_material=metal", bundled, shows="#counterfactual img")
    expect(page.locator("#counterfactual dd")).to_have_text(["rubber", "metal"] * 2)
    expect(page.locator("#counterfactual .mark")).to_have_count(4)
    colours = page.locator("#counterfactual dl > div").evaluate_all(
        "lines => lines.map(line => getComputedStyle(line).backgroundColor)"
    )
    assert colours[0] != colours[1]


def test_a_value_is_typed_and_back_undoes(visit):
    page = visit()
    page.get_by_label("Value of scale").fill("1.0123")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("at.scale=1.0123$"))
    expect(page.locator("#doing .formula")).to_have_text("do scale=1.0123")

    box = page.get_by_label("scale", exact=True).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    for x, value in (box["x"], "0.75"), (box["x"] + box["width"], "1.25"):
        page.mouse.move(x, middle, steps=5)
        expect(page.locator("#doing .formula")).to_have_text(f"do scale={value}")
    page.mouse.up()
    expect(page).to_have_url(re.compile("at.scale=1.25$"))

    page.go_back()  # The whole drag was one step.
    expect(page.get_by_label("Value of scale")).to_have_value("1.0123")
    page.go_back()
    expect(page.locator("#comparison")).to_be_hidden()
    page.go_forward()
    expect(page.locator("#doing .formula")).to_have_text("do scale=1.0123")


def test_the_menu_offers_what_works_also_after_a_mistake(visit):
    page = visit("recipe=--change+9", shows="#mistake")
    titles = page.locator("#recipes option:not([hidden])")
    expect(titles.filter(has_text="match pairs")).to_have_count(1)
    assert not {"sequences", "grid"} & set(titles.all_text_contents())
    page.get_by_label("Recipe").select_option("match pairs")
    expect(page.locator("#mistake")).to_be_hidden()

    with pytest.warns(UserWarning, match="is an intervention"):
        pairs = wg.load("chain").match_pairs(6, change=1)[:]["factors"]
    expect(page.locator("#sheet .changed")).to_have_count(int(np.sum(pairs[:, 0] != pairs[:, 1])))
    left, right = (page.locator("#sheet dl").nth(view).bounding_box() for view in range(2))
    assert right["x"] - left["x"] - left["width"] >= 12


def test_each_scene_has_a_picture_and_a_line(visit, bundled):
    page = visit(address=bundled, shows="#scenes img")
    expect(page.locator("#scenes li b")).to_have_text(bundled_names())
    assert all(re.fullmatch(r"\w.{20,}[.?]", line) for line in page.locator("#scenes li .faint").all_inner_texts())
    page.locator("#scenes img").last.scroll_into_view_if_needed()
    page.wait_for_function("() => [...document.querySelectorAll('#scenes img')].every(image => image.complete)")
    assert all(page.locator("#scenes img").evaluate_all("images => images.map(image => image.naturalWidth)"))


def test_arrows_end_on_their_nodes_and_the_player_stays_in_sight(visit, bundled):
    page = visit("scene=pong&recipe=--frames+4", bundled, shows="#graph .arrow")
    gaps = page.locator("#graph .arrow").evaluate_all("""arrows => arrows.map(arrow => {
        const effect = arrow.querySelector("title").textContent.split(" ")[2];
        const box = document.querySelector(`#graph .node[title=${effect}]`).getBoundingClientRect();
        const shaft = arrow.querySelector(".shaft");
        const { x, y } = shaft.getPointAtLength(shaft.getTotalLength()).matrixTransform(shaft.getScreenCTM());
        return Math.abs(Math.max(box.left - x, x - box.right, box.top - y, y - box.bottom));
    })""")
    assert max(gaps) < 1
    page.set_viewport_size({"width": 360, "height": 640})
    for film in page.locator("#sheet .film").first, page.locator("#sheet .film").last:
        film.scroll_into_view_if_needed()
        expect(page.get_by_label("Frame")).to_be_in_viewport()


def test_a_task_is_played_with_keys_and_the_pointer(visit, bundled):
    page, steps = visit("scene=pong&seed=3", bundled), []
    page.on("response", lambda response: "api/play" in response.url and steps.append(response))
    page.get_by_role("button", name="Start an episode").click()
    screen, action = page.get_by_alt_text("The episode"), page.get_by_label("Action paddle_left_y")
    expect(screen).to_be_focused()
    before = float(action.input_value())
    page.keyboard.press("ArrowUp" if before < 0.5 else "ArrowDown")
    assert float(action.input_value()) == pytest.approx(before + (0.05 if before < 0.5 else -0.05))

    screen.hover(position={"x": 50, "y": 0.3 * screen.bounding_box()["height"]})
    wanted = len(steps) + 8
    while len(steps) < wanted:
        page.wait_for_timeout(50)
    page.keyboard.press("Escape")
    frames = [pixels_of(step.json()["picture"]) for step in steps]
    is_blue = (frames[-1] == [0, 0, 255]).all(axis=2)
    assert (np.argwhere(is_blue)[:, 0].mean() + 0.5) / len(is_blue) == pytest.approx(0.3, abs=0.05)

    env = Env(wg.load("pong"))
    np.testing.assert_array_equal(frames[0], env.reset(seed=3)[0])
    low, high = env.action_space.low.item(), env.action_space.high.item()
    for step, frame in zip(steps[1:], frames[1:], strict=False):
        share = float(step.request.post_data.rpartition("act=")[2])
        np.testing.assert_array_equal(frame, env.step([low + share * (high - low)])[0])
