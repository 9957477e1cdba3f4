"""Specs past a stated limit are refused. Were one not, its test would take minutes or gigabytes."""

import dataclasses

import pytest

import worldgen as wg
from tests.helpers import ROOT, scene_of
from worldgen.datasets.indexing import source_of

CHAIN = (ROOT / "scenes" / "chain.yaml").read_text()
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(12))
DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{'[' * 20}*a{i}{']' * 20}, x]\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("#" * 1_000_001, "larger than"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: " + "[" * 600 + "]" * 600, "nested more than"),
        (DEEP_ALIASES + "factors: {for i in 1..2: {v<i>: *a60}}", "nested more than"),
        (ALIASES, "counting each use of an alias"),
        (f"a: [&a 0.{'1' * 500_000}, {'*a, ' * 9000}]", "4,000,000 characters"),
        ("worldgen: 1\nfactors:\n" + "".join(f"  v{i}: x\n" for i in range(2000)), "at most 1,024"),
        ("worldgen: 1\nfactors: {scale: {range: [1, 2]}}\nrender: {size: 1025}", "from 8 to 1024"),
        (CHAIN.replace("1.1", "1+" * 2000 + "1"), "longer than"),
        (CHAIN.replace("1.1", "-" * 500 + "1"), "nested more than"),
        (CHAIN.replace("range: [0.75, 1.25]", "levels: {from: 1, to: 2, count: 1e12}"), "from 1 to 10000"),
        ("worldgen: 1\nfactors:\n" + "".join(f"  v{i}: {{range: [0, 1]}}\n" for i in range(1100)), "at most 1,024"),
        (
            "worldgen: 1\nfactors:\n  a: &a {levels: {from: 0, to: 1, count: 999}}\n  b: {<<: *a, given: a, table: {}}",
            "cells",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_limits(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(wg.SpecError, match=message):
        wg.load(tmp_path / "a.yaml")


def test_a_mapping_that_holds_itself():
    factors = {}
    factors["a"] = factors
    with pytest.raises(wg.SpecError, match="nested more than"):
        scene_of(factors=factors)


@pytest.mark.parametrize("name", ["a.zarr", "a.h5"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "x" * 4_000_001}, "4,000,000 characters"),
        ({"render": {"size": 5000}}, "from 8 to 1024"),
        ({"render": {"renderer": "os.path"}}, "unknown renderer"),
        ({"holdout": "__import__('os').getpid() > 0"}, "holdout"),
    ],
)
def test_a_stored_spec_gets_the_same_checks(confounded, tmp_path, name, change, message):
    data = confounded.samples(1)
    origin = source_of(data).manifest.origin
    source_of(data).manifest = dataclasses.replace(
        source_of(data).manifest, origin=origin | {"spec": origin["spec"] | change}
    )
    data.save(tmp_path / name)
    with pytest.raises(wg.SpecError, match=f"{name}.*{message}"):
        _ = wg.open_dataset(tmp_path / name).world


def test_a_batch_past_the_limit(shapes3d):
    with pytest.raises(wg.WorldgenError, match="a batch may take 16"):
        shapes3d.samples(10**12)[:]
