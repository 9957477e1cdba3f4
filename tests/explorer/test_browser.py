"""The page, in headless Chromium."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect

import worldgen as wg
from tests.explorer.driving import explorer
from tests.explorer.helpers import CHAIN, MARKUP, pixels_of, request, run_python, sources


def test_by_keyboard_alone_and_the_address_keeps_the_state(visit):
    page = visit()

    def tab_to(name):
        for _ in range(12):
            page.keyboard.press("Tab")
            if page.get_by_label(name, exact=True).evaluate("control => control === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {name}")

    tab_to("Set paint")
    page.keyboard.press("Space")
    for way, moved in {"seeing": ["shape", "scale"], "doing": ["scale"], "counterfactual": ["scale"]}.items():
        expect(page.locator(f"#{way} .node.moved .name")).to_have_text(moved)
        expect(page.locator(f"#{way} .arrow.cut")).to_have_count(0 if way == "seeing" else 1)
    tab_to("scale")
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    tab_to("spread")
    page.keyboard.press("End")
    expect(page.locator("#doing .command")).to_contain_text("--set spread=0.1 --do paint=red --do scale=1.24")
    expect(page.get_by_label("spread", exact=True)).to_be_focused()
    expect(page).to_have_url(re.compile(r"\?token=\w+&at.paint=red&at.scale=1.24&set.spread=0.1$"))

    shown = sources(page, "#comparison img")
    rows = run_python(page.locator("#doing .python").text_content())
    np.testing.assert_array_equal(list(map(pixels_of, sources(page, "#doing img"))), rows["image"])
    page.reload()
    expect(page.locator("#comparison img")).to_have_count(24)
    assert sources(page, "#comparison img") == shown
    expect(page.get_by_label("paint", exact=True)).to_have_value("red")
    expect(page.get_by_label("Value of spread")).to_have_value("0.1")


def test_a_narrow_window_in_light_and_dark(visit):
    page = visit("at.paint=red", shows="#doing img")
    expect(page.locator("#joint img")).to_be_visible()

    def places():
        return [page.locator(f"#{way}").bounding_box() for way in ("seeing", "doing", "counterfactual")]

    assert len({box["y"] for box in places()}) == 1
    page.set_viewport_size({"width": 340, "height": 700})
    assert len({box["x"] for box in places()}) == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.locator("#counterfactual").scroll_into_view_if_needed()
    expect(page.get_by_label("paint", exact=True)).to_be_in_viewport()

    def luminance(selector, key):
        colour = page.locator(selector).first.evaluate(f"part => getComputedStyle(part).{key}")
        parts = np.array(re.findall(r"\d+", colour), float) / 255
        return ((parts + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]

    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        ground = luminance(".card", "backgroundColor")
        assert (ground > 0.5) == (scheme == "light")
        for text in "h1", ".about", "#seeing h2", "#doing h2", "#counterfactual h2":
            darker, lighter = sorted([ground, luminance(text, "color")])
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5  # WCAG's least contrast for text.


def test_an_old_answer_never_replaces_a_newer_one(visit):
    page, held = visit("at.paint=red", shows="#doing img"), []
    page.evaluate("""() => {
        const formula = document.querySelector("#doing .formula");
        window.shown = [];
        new MutationObserver(() => shown.push(formula.textContent)).observe(formula, { childList: true });
    }""")
    page.route("**/api/comparison?*", lambda route: route.continue_() if held else held.append(route))
    menu = page.get_by_label("paint", exact=True)
    with page.expect_request("**/api/comparison?*"):
        menu.select_option("green")
    menu.select_option("red")
    menu.select_option("blue")
    page.wait_for_timeout(700)  # Time for a later request to overtake it.
    held[0].continue_()
    expect(page.locator("#doing .formula")).to_have_text("do paint=blue")
    page.wait_for_timeout(300)
    assert page.evaluate("shown") in (["do paint=green", "do paint=blue"], ["do paint=blue"])
    expect(menu).to_have_value("blue")


def test_saving_the_spec_and_a_mistake_beside_the_last_good_picture(visit, spec):
    page = visit("at.paint=red", shows="#doing img")
    good = sources(page, "#sheet img, #comparison img")
    spec.write_text(CHAIN.replace("given: [shape]", "given: [shap]"))
    expect(page.locator("#mistake")).to_contain_text(re.compile(r"chain.yaml:9:13: .*did you mean 'shape'"))
    expect(page.locator("#sheet img").first).to_be_visible()
    assert sources(page, "#sheet img, #comparison img") == good
    spec.write_text(CHAIN.replace("floor_hue: 0.1", "floor_hue: 0.7"))
    expect(page.locator("#mistake")).to_be_hidden()
    expect(page.locator("#sheet img").first).not_to_have_attribute("src", good[24])
    np.testing.assert_array_equal(pixels_of(sources(page, "#sheet img")[0]), wg.load(spec).samples(1)[0]["image"])


def test_a_condition_that_cannot_be_met(visit):
    page = visit("at.scale=1.1&given=paint==%27red%27", shows="#seeing img")
    page.get_by_label("scale", exact=True).press("Home")
    expect(page.locator("#seeing .mistake")).to_contain_text("acceptance rate")
    expect(page.locator("#doing .formula")).to_have_text("do scale=0.75")
    expect(page.locator("#seeing .formula")).to_contain_text("0.74 <= scale <= 0.76")
    expect(page.locator("#seeing :is(img, .node, button):visible")).to_have_count(0)
    page.get_by_label("Only rows where").fill("scale > 2")
    page.keyboard.press("Enter")
    expect(page.locator("#mistake")).to_contain_text("cannot sample where scale > 2")
    expect(page.locator("#sheet img")).to_have_count(12)
    expect(page.locator(":is(#comparison, .code button):visible")).to_have_count(0)


def test_a_store_is_filtered_and_paged(visit, tmp_path):
    (data := wg.load("chain", size=8).samples(60, seed=3)).save(tmp_path / "a.zarr")
    red = np.flatnonzero(data.select("paint")[:][0] == 0)
    with explorer(tmp_path / "a.zarr") as address:
        page = visit(address=address)
        page.get_by_label("Only rows where").fill("paint == red")
        page.keyboard.press("Enter")
        for button, rows in ("Next", red[:12]), ("Previous", red[12:24]), ("Next", red[:12]):
            expect(page.locator("#sheet dl > :first-child dd")).to_have_text(list(map(str, rows)))
            np.testing.assert_array_equal(list(map(pixels_of, sources(page, "#sheet img"))), data[rows]["image"])
            page.get_by_role("button", name=button).click()


def test_under_a_proxy_s_path_and_port(visit, served):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"])) if self.command == "POST" else None
            status, text, headers = request(served[1], self.path.removeprefix("/user/a"), body, "", **self.headers)
            self.send_response(status)
            self.send_header("Content-Type", headers["Content-Type"])
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://localhost:{proxy.server_port}/user/a/?{served[1].partition('?')[2]}"
        page = visit("at.paint=red", address, shows="#doing img")
        page.get_by_role("button", name="Clear").click()
        expect(page).to_have_url(address)
        page.get_by_role("link", name="Start again").click()
        expect(page.locator("#sheet img")).to_have_count(12)
        page.goto(address.partition("?")[0])
        expect(page.locator("body")).to_contain_text("lacks the explorer's token")
        proxy.shutdown()


def test_a_spec_s_text_stays_text(visit, spec):
    factors = {"shape": {"labels": ["cube"]}, "scale": {"range": [0.8, 1], "unit": "<b>m</b>"}}
    outcomes = {"target": {"labels": [MARKUP, "b"]}}
    written = {"name": MARKUP, "factors": factors, "outcomes": outcomes, "caption": f"{MARKUP} {{target}}"}
    spec.write_text(json.dumps({"worldgen": 1, **written}))
    page = visit()
    page.get_by_label("target", exact=True).select_option(MARKUP)
    for selector in "#name", "#sheet q", "#doing .remark >> nth=-1", "#seeing .command", "#doing dd":
        expect(page.locator(selector).first).to_contain_text("<img src=x")
    spec.write_text(f"worldgen: 1\n{MARKUP}: 1")
    expect(page.locator("#mistake pre")).to_contain_text(MARKUP)
    expect(page.locator("img[src]:not([src^='data:']), dd b")).to_have_count(0)
    assert page.title() == f"{MARKUP} · worldgen"


def test_a_scene_and_a_recipe_are_picked_and_sequences_play(visit):
    with explorer() as address:
        page = visit(address=address, shows="#scenes a")
        page.get_by_role("link", name="pong").click()
        expect(page.locator("#name")).to_have_text("pong")
        page.get_by_label("Recipe").select_option("sequences")
        frames = wg.load("pong").sequences(1, frames=12)[0]["image"]
        for frame in "frame [1-4] of 12", "frame [5-9] of 12":
            expect(page.locator("#player")).to_contain_text(re.compile(frame))
        page.get_by_role("button", name="Pause").click()
        for key, frame in ("End", 11), ("ArrowLeft", 10):
            page.get_by_label("Frame").press(key)
            (shown,) = sources(page, "#sheet .film >> nth=0 >> img:visible")
            np.testing.assert_array_equal(pixels_of(shown), frames[frame])
    expect(page.locator("#mistake")).to_contain_text("does not answer")
