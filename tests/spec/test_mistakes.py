"""Each kind of mistake, planted in a sound spec. In the planted text, `§` marks where the error must point."""

import pickle

import pytest

import worldgen as wg

SOUND = """\
worldgen: 1
name: sound
confounders:
  mood: {range: [0, 1]}
factors:
  shape:
    labels: [cube, sphere]
    weights: {cube: 2, sphere: 1}
  paint:
    labels: [red, blue]
    given: [shape]
    table:
      cube: {red: 3, blue: 1}
      sphere: [1, 3]
  scale:
    range: [0.75, 1.25]
    is: normal(1.1 if paint == 'red' else 0.9, 0.05)
  wall_hue: {levels: {from: 0, to: 0.9, count: 10}, period: 1}
noise:
  light_azimuth: {levels: [-10, 0, 10]}
holdout: wall_hue == 0.3
render:
  renderer: room
  size: [64, 64]
  inputs:
    object_hue: pick(paint, red=0, blue=2/3)
    floor_hue: mood
"""
DRAW = "normal(1.1 if paint == 'red' else 0.9, 0.05)"

MISTAKES = [
    # Keys and structure.
    ("factors:", "§factor:", "unknown key 'factor' (did you mean 'factors'?)"),
    ("range: [0.75", "§Range: [0.75", "factors.scale: unknown key 'Range' (did you mean 'range'?)"),
    ("count: 10", "§cont: 10", "did you mean 'count'?"),
    ("  size:", "  §sise:", "did you mean 'size'?"),
    ("floor_hue: mood", "§flor_hue: mood", "did you mean 'floor_hue'?"),
    ("renderer: room", "renderer: §rom", "unknown renderer 'rom' (did you mean 'room'?)"),
    ("renderer: room", "renderer: §os.path", "unknown renderer"),
    ("worldgen: 1", "worldgen: §2\nnovelty: 1", "reads version 1"),
    ("worldgen: 1\nname", "§name", "the key 'worldgen' is missing"),
    ("holdout:", "couplings: [{between: [shape, §paint], sigma: 0.2}]\nholdout:", "has no parents"),
    ("[64, 64]", "[64, §4]", "from 8 to 1024"),
    ("[64, 64]", "[§64.5, 64]", "whole number"),
    ("  mood:", "  §scale:", "already declared"),
    ("  mood:", "  §my mood:", "not a name"),
    ("  mood:", "  §pi:", "meaning of its own"),
    # YAML.
    ("noise:", "§name: again\nnoise:", "'name' appears twice (first on line 2)"),
    ("  mood:", "§\tmood:", "a tab"),
    ("{range: [0, 1]}", "{range: [0, 1], is: beta(2, §3)}", "Inside braces a comma ends a value"),
    ("to: 0.9,", "to: 0,§9,", "decimals with a point"),
    ("name: sound", "name: §!!python/name:os.system x", "tag"),
    ("name: sound", "name: &self [§*self]", "no finished anchor"),
    ("name: sound", "name: so§\0und", "invisible character"),
    ("floor_hue: mood", "floor_hue:§ #ff0000", "'#' starts a comment"),
    ("floor_hue: mood", "floor_hue: mood\n---\n§name: more", "second YAML document"),
    ("worldgen: 1", "§```yaml\nworldgen: 1", "Markdown fence"),
    ("name: sound", "name:§\xa0sound", "no-break space"),
    ("name: sound", 'name: §"a\\e[2J"', "control character"),
    # Domains.
    ("{range: [0, 1]}", "§{period: 1}", "needs one of"),
    ("{range: [0, 1]}", "{range: [0, 1], levels: §[0, 1]}", "one domain"),
    ("[0.75, 1.25]", "§[1.25, 0.75]", "must be below"),
    ("[0.75, 1.25]", "§[0,75, 1,25]", "decimals take a point"),
    ("[0.75, 1.25]", "[0.75, §.nan]", "expected a number"),
    ("[-10, 0, 10]", "[-10, 0, §0]", "levels must increase"),
    ("[-10, 0, 10]", "§[]", "from 1 to 10,000 values"),
    ("to: 0.9, count: 10}, period: 1", "to: 1, count: 11}, period: §1", "same point of the cycle"),
    ("period: 1", "period: §0.5", "more than the period"),
    ("[red, blue]", "[red, §red]", "appears twice"),
    ("[red, blue]", "[red, blue, §mood]", "also the name of a variable"),
    ("[red, blue]", "[red, blue]\n    period: §2", "cannot have a period"),
    # Weights and tables.
    ("sphere: 1}", "sphere: §-1}", "the weight -1 is negative"),
    ("sphere: 1}", "§shpere: 1}", "did you mean 'sphere'?"),
    ("{cube: 2, sphere: 1}", "§{cube: 0}", "all zero"),
    ("      cube: {red: 3, blue: 1}\n      sphere", "      §sphere", "no row for shape = cube"),
    ("sphere: [1, 3]", "sphere: §[1, 3, 1]", "expected 2 weights"),
    ("given: [shape]", "given: [§shap]", "did you mean 'shape'?"),
    ("given: [shape]", "given: [§mood]", "is continuous"),
    ("weights: {cube: 2, sphere: 1}", "given: §[paint]", "go together"),
    ("{range: [0, 1]}", "{range: [0, 1], weights: §[1, 2]}", "weights need"),
    ("10]}", "10], weights: {§5: 1}}", "5 is not a level (levels: -10, 0, 10)"),
    ("10]}", "10], is: 0, weights: §[1, 1, 1]}", "one mechanism"),
    # Expressions.
    ("if paint", "if §piant", ": factors.scale: unknown name 'piant' (did you mean 'paint'?)"),
    ("== 'red'", "== §'rde'", "unknown label 'rde' (did you mean 'red'?)"),
    ("if paint ==", "if §paint <", "labels have no order"),
    (DRAW, "\"1 + (paint == 'red') * §moood\"", "did you mean 'mood'?"),
    (DRAW, ">\n      1 +\n      §moood", "did you mean 'mood'?"),
    (DRAW, ">\n      1 §# the base\n      + mood", "cannot hold a '#' comment"),
    ("period: 1}", 'period: 1, is: §"truncnormal(mood, 0.1)"}', "a cycle has no ends"),
    ("blue=2/3", "§sky-blue=2/3", "pick takes labels that are plain names"),
    (DRAW, "§nromal(1, 1)", "did you mean 'normal'?"),
    (DRAW, "1 + §normal(0, 1)", "only be the whole"),
    (DRAW, "§normal(1)", "normal(mean, deviation)"),
    (DRAW, "§normal(1, -1)", "a deviation of at least 0"),
    (DRAW, "1 + §paint", "has labels, not numbers"),
    (DRAW, "§mood ^ 2", "'**'"),
    (DRAW, "1 + §* 2", "cannot read the expression"),
    (DRAW, "§1 / 0", "not a finite number"),
    (DRAW, "§clip(mood, 1)", "takes 3 arguments"),
    ("weights: {cube: 2, sphere: 1}", "is: §normal(0, 1)", "draws a number"),
    ("pick(paint, red=0, blue=2/3)", "§pick(paint, red=0)", "no value for blue"),
    ("blue=2/3", "§bleu=2/3", "did you mean 'blue'?"),
    ("wall_hue == 0.3", "wall_hue == §0.35", "0.35 is not a level"),
    ("wall_hue == 0.3", "wall_hue == 0.3 or §0.4", "expected a condition"),
    ("wall_hue == 0.3", "§wal_hue > 0.3", "did you mean 'wall_hue'?"),
    # The graph.
    ("weights: {cube: 2, sphere: 1}", "is: cube if §scale > 1 else sphere", "cycle: shape -> paint -> scale -> shape"),
    (DRAW, "§scale + 0.1", "cycle: scale -> scale"),
    (DRAW, "1 + §light_azimuth", "factors may depend only on confounders and factors"),
    # The renderer.
    ("[0.75, 1.25]", "[0.75, §12.5]", "12.5 is outside the range of room's input 'scale', 0.1 to 2"),
    ("to: 0.9, count: 10}, period: 1", "to: §2.7, count: 10}, period: 3", "outside the range"),
    ("{range: [0, 1]}", "{range: [0, §360]}", "outside the range of room's input 'floor_hue'"),
    ("floor_hue: mood", "floor_hue: mood\n    pixel_noise: §-0.1", "outside the range"),
    ("floor_hue: mood", "floor_hue: mood\n    pixel_noise: §mood - 0.5", "outside the range"),
    ("pick(paint, red=0, blue=2/3)", "§pick(paint, red=0, blue=240)", "the value 240 is outside"),
    ("  light_azimuth:", "  §light_azimut:", "reaches no input of room: unknown input 'light_azimut' (did you mean"),
    ("  scale:", "  §scael:", "did you mean 'scale'?"),
]


def load_planted(tmp_path, text):
    before = text[: text.index("§")]
    (tmp_path / "scene.yaml").write_text(text.replace("§", ""), "utf-8")
    with pytest.raises(wg.SpecError) as caught:
        wg.load(tmp_path / "scene.yaml")
    return caught.value, (before.count("\n") + 1, len(before) - before.rfind("\n"))


def test_the_sound_spec_is_sound(tmp_path):
    (tmp_path / "scene.yaml").write_text(SOUND)
    assert wg.load(tmp_path / "scene.yaml").samples(2)[:]["image"].shape == (2, 64, 64, 3)


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[new[:40] for _, new, _ in MISTAKES])
def test_a_mistake_is_located_and_explained(tmp_path, old, new, message):
    assert old in SOUND
    error, (line, column) = load_planted(tmp_path, SOUND.replace(old, new, 1))
    assert message in str(error)
    assert (error.line, error.column) == (line, column)
    assert str(error).startswith(f"{tmp_path / 'scene.yaml'}:{line}:{column}: ")
    assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("factors", "rest", "message"),
    [
        ("shape: {labels: [cube, §cilinder]}", "", "did you mean 'cylinder'?"),
        ("shape: {levels: §[0, 1]}", "", "expected a label"),
        ("scale: {labels: §[big, small]}", "", "has labels, not numbers"),
        ("§scale: {range: [1, 2]}", "render: {inputs: {scale: 1}}", "gives the input 'scale' another value"),
    ],
)
def test_a_factor_that_does_not_suit_its_input(tmp_path, factors, rest, message):
    error, place = load_planted(tmp_path, f"worldgen: 1\nfactors:\n  {factors}\n{rest}")
    assert message in str(error)
    assert (error.line, error.column) == place


def test_a_row_that_fails_names_variable_line_and_row(tmp_path):
    (tmp_path / "scene.yaml").write_text(SOUND.replace(DRAW, "1 / wall_hue"))
    data = wg.load(tmp_path / "scene.yaml").samples(1000)
    with pytest.raises(
        wg.SpecError, match=r"scene\.yaml:17:9: factors\.scale.*in row \d+, where wall_hue = 0"
    ) as caught:
        data[:]
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.line) == (str(caught.value), 17)
