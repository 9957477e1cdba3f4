import json

import pytest

from worldgen.commands.main import main
from worldgen.inspection import flaws


@pytest.fixture
def check(tmp_path, capsys):
    def found(factors, **render):
        (tmp_path / "scene.json").write_text(json.dumps({"worldgen": 1, "factors": factors, "render": render}))
        assert main(["info", str(tmp_path / "scene.json"), "--check", "--json"]) == 0
        return {f"{flaw['subject']} {flaw['kind']}": flaw for flaw in json.loads(capsys.readouterr().out)["flaws"]}

    return found


def test_the_classic_scene_has_no_flaw(capsys):
    assert main(["info", "shapes3d", "--check"]) == 0
    assert capsys.readouterr().out.endswith("every factor could be seen in every probed row\n")


def test_a_cause_that_is_not_drawn_may_show_through_its_effects(check):
    two = {"levels": [0, 1]}
    found = check({"cause": two, "switch": two, "floor_hue": {"range": [0, 1], "is": "cause * switch / 2"}}, size=8)
    through, unseen = found["cause shows only through its effects"], found["cause cannot be seen"]
    assert through["share"] == pytest.approx(0.5, abs=0.15)
    assert through["share"] + unseen["share"] == pytest.approx(1)


def test_symmetries(check):
    shapes = {"labels": ["cube", "sphere", "crank", "cylinder"]}
    found = check({"shape": shapes, "object1_rotation_y": {"levels": [10, 40, 100]}})
    unseen, twinned = found.values()
    assert list(found) == [
        f"object1_rotation_y {kind}" for kind in ("cannot be seen", "has values that give the same image")
    ]
    assert (unseen["share"], twinned["share"]) == pytest.approx((0.5, 0.25), abs=0.13)
    assert unseen["detail"] == "where shape is sphere or cylinder"
    assert twinned["detail"] == "such as 10 and 100; where shape is cube"


def test_a_label_that_only_goes_with_a_flaw_does_not_explain_it(check):
    table = {"given": ["kind"], "table": {"round": [1, 0], "edged": [0, 1]}}
    factors = {
        "sign": {"labels": ["o", "x"]} | table,
        "kind": {"labels": ["round", "edged"]},
        "shape": {"labels": ["sphere", "cube"]} | table,
        "object1_rotation_y": {"levels": [10, 40]},
    }
    found = check(factors, size=32, inputs={"floor_hue": "pick(sign, o=0, x=0.5)"})
    assert found["object1_rotation_y cannot be seen"]["detail"] == "where kind is round"


def test_a_label_explains_where_effects_show(check):
    hue = {"range": [0, 1], "is": "cause * (switch == 'open') / 2"}
    found = check({"cause": {"levels": [0, 1]}, "switch": {"labels": ["shut", "open"]}, "floor_hue": hue}, size=8)
    assert found["cause shows only through its effects"]["detail"] == "where switch is open"
    assert found["cause cannot be seen"]["detail"] == "where switch is shut"


def test_a_glance_at_small_images_changes_no_finding(check, monkeypatch):
    factors = {
        "shape": {"labels": ["square", "ellipse"]},
        "rotation": {"levels": [0, 90, 180]},
        "x": {"levels": [0.5, 0.502]},  # This shows only at the full size.
    }
    found = check(factors, renderer="sprites", size=192)
    assert list(found) == [f"rotation {kind}" for kind in ("cannot be seen", "has values that give the same image")]
    monkeypatch.setattr(flaws, "_GLANCE_SIDE", 192)
    assert check(factors, renderer="sprites", size=192) == found


def test_a_range_is_probed_a_right_angle_apart(check):
    for domain in {"range": [0, 360], "period": 360}, {"range": [-50, 50]}, {"range": [0, 350]}:
        found = check({"rotation": domain}, renderer="sprites")
        assert found["rotation has values that give the same image"]["share"] == 1
    assert not check({"rotation": {"range": [0, 45]}}, renderer="sprites")


def test_objects_that_are_hidden_or_out_of_frame(check):
    factors = {"object2_x": {"levels": [-5, 0, 1.9, 2.9]}, "object2_present": {"levels": [0, 1]}}
    found = check(factors, inputs={"object2_z": 2, "object2_scale": 0.4, "object1_scale": 1.3})
    # Of four places, one is out of frame, one behind the cube and one at its edge. Half the rows have no object.
    assert found["object 2 is hidden or out of frame"]["share"] == pytest.approx(2 / 8, abs=0.03)
    assert found["object 2 is partly out of frame"]["share"] == pytest.approx(1 / 8, abs=0.03)
    assert not any(flaw.startswith("object 1") for flaw in found)
