"""What must hold in any scene."""

import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import worldgen as wg
from tests.helpers import assert_same, facts, metered
from worldgen.world import engine_of

pytestmark = pytest.mark.filterwarnings("ignore:sharing")
LABELS = ["p", "q", "r"]
DOMAINS = [{"range": [-1, 1]}, {"range": [0, 1], "period": 1}, {"levels": [-1, 0, 0.5, 1]}, {"labels": LABELS}]


@st.composite
def graphs(draw):
    """A scene's sections, and each variable's parents."""
    sections = ["confounders"] * draw(st.integers(0, 2)) + ["factors"] * draw(st.integers(2, 4)) + ["noise"]
    spec, variables, parents = {}, {}, {}
    for number, section in enumerate(sections):
        name, variable = f"v{number}", dict(draw(st.sampled_from(DOMAINS)))
        causes = draw(st.lists(st.sampled_from(sorted(variables)), max_size=2, unique=True)) if variables else []
        if "labels" in variable:
            causes = [cause for cause in causes if "range" not in variables[cause]][:1]
            weights = st.fixed_dictionaries(dict.fromkeys(LABELS, st.integers(1, 5)))
            for cause in causes:
                lines = variables[cause].get("labels") or variables[cause]["levels"]
                variable |= {"given": [cause], "table": {line: draw(weights) for line in lines}}
        elif causes:
            total = " + ".join(f"({c} == 'p')" if "labels" in variables[c] else f"0.6 * {c}" for c in causes)
            variable["is"] = draw(st.sampled_from(["normal({}, 0.5)", "uniform(-2, 2 + {})", "laplace({}, 1)"])).format(
                total
            )
        spec.setdefault(section, {})[name] = variables[name] = variable
        parents[name] = causes
    return spec, parents


def rows_of(world, kind):
    return {
        "samples": lambda: world.samples(12),
        "match": lambda: world.match_pairs(6, change=1),
        "intervene": lambda: world.match_pairs(6, share=world.factors[-1:], redraw="intervene"),
        "counterfactual": lambda: world.counterfactual_pairs(6, do=[{name: "random()"} for name in world.factors]),
        "triplets": lambda: world.transfer_triplets(4),
        "environments": lambda: world.environments(12, do=[{name: "random()"} for name in world.factors]),
    }[kind]()


KINDS = st.sampled_from(["samples", "match", "intervene", "counterfactual", "triplets", "environments"])


def columns(world, batch):
    names = [*world.factors, *world.confounders, *world.noise]
    values = np.concatenate([batch[key] for key in ("factors", "confounders", "noise") if key in batch], axis=-1)
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))


@settings(max_examples=60)
@given(graphs(), KINDS, st.data())
def test_an_intervention_changes_descendants_alone(graph, kind, data):
    spec, parents = graph
    world = metered(**spec)
    batch, target = rows_of(world, kind)[:], data.draw(st.sampled_from(sorted(parents)))

    nothing = world.counterfactual(batch, {})
    assert_same(nothing, {key: batch[key] for key in nothing})
    factual = world.counterfactual(batch, {target: columns(world, batch)[target]})
    assert_same(factual, nothing | {"intervened": factual["intervened"]})

    descendants = {target}
    for name, causes in parents.items():
        descendants |= {name} if descendants.intersection(causes) else set()
    result = world.counterfactual(batch, {target: "random()"})
    np.testing.assert_array_equal(result["exogenous"], batch["exogenous"])
    for name in parents.keys() - descendants:
        assert columns(world, result)[name].tobytes() == columns(world, batch)[name].tobytes()


@settings(max_examples=30)
@given(graphs(), KINDS, st.permutations(LABELS))
def test_the_order_of_labels_changes_no_outcome(graph, kind, order):
    def images(labels):
        reordered = {
            section: {name: v | {"labels": labels} if "labels" in v else v for name, v in variables.items()}
            for section, variables in graph[0].items()
        }
        world = metered(**reordered)
        for name in [name for name, levels in world.levels.items() if "p" in levels][:1]:
            world = world.do(**{name: {"p": 1, "q": 2, "r": 2}}).given(f"{name} != 'q'")
        batch = rows_of(world, kind)[:]
        return np.stack([batch["image"], world.counterfactual(batch, {"v0": "random()"})["image"]])

    np.testing.assert_array_equal(images(order), images(LABELS))


@settings(max_examples=12)
@given(graphs(), KINDS)
def test_stored_equals_live(graph, kind):
    world = metered(**graph[0]).do(v1="random()")
    live = rows_of(world, kind)
    with tempfile.TemporaryDirectory() as folder:
        live.save(f"{folder}/a.zarr")
        stored = wg.open_dataset(f"{folder}/a.zarr", renderer=engine_of(world).binding.renderer)
        assert_same(stored[:], live[:])
        assert_same(facts(rows_of(stored.world, kind)), facts(live))
