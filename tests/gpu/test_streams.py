"""A stream whose pixels stay on a GPU. The emulator refuses any use of a tensor that its stream has not waited for."""

import gc
import itertools
import pickle
import threading

import numpy as np
import pytest
import torch

import worldgen as wg
from worldgen.rendering import gpus
from worldgen.tensors import tensor_on
from worldgen.torch import blocks, float_nchw, stream

from .helpers import assert_same_on, fields


@pytest.fixture
def world():
    return wg.load("dsprites", size=16, layers=["mask"])


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch, cuda):
    monkeypatch.setattr(blocks, "_MOST_ROWS", 12)


def assert_streams_alike(source, count=12, size=3, **options):
    batches = stream(source, size, device="cuda", **options)
    for _, got, expected in zip(range(count), batches, stream(source, size, **options), strict=False):
        assert_same_on("cuda:0", got, expected)
        assert batches._blocks is None or batches._blocks._block, "a block failed, and its batches were read one by one"
    return batches


@pytest.mark.parametrize(
    "options", [{}, {"rank": 2, "world_size": 3, "start_step": 5, "seed": 4}, {"prefetch": 2}, {"size": 13, "count": 4}]
)
def test_the_batches_are_the_cpu_s(cuda, world, options):
    assert_streams_alike(world, **options)
    assert cuda.library.launches


def test_views_and_selections(cuda, world):
    pairs = world.match_pairs(9, change=1)
    for source in pairs, pairs.select("image", "shape", "image"), pairs.select("mask", "image", transform=float_nchw):
        cuda.library.launches.clear()
        assert_streams_alike(source, 6).close()
        assert cuda.library.launches


def test_a_user_s_transform_gets_arrays_one_batch_at_a_time(cuda, world):
    data = world.samples(9).select("image", transform=lambda batch: (np.flip(batch[0], 0),))
    assert_streams_alike(data, 3)
    assert not cuda.library.launches


def test_many_batches_take_one_launch_and_the_caller_never_waits_for_the_gpu(cuda, world, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_ROWS", 32)
    monkeypatch.setattr(gpus, "_CHECKED_BYTES", 0)
    batches = stream(world, 2, device="cuda")
    list(itertools.islice(batches, 1 + 4 + 16 + 16))
    batches.close()
    assert len(cuda.library.launches) <= 4 + 2
    assert threading.get_ident() not in cuda.waits


def test_a_batch_has_memory_of_its_own(world):
    batches = stream(world, 3, device="cuda")
    for batch in itertools.islice(batches, 4):
        assert all(tensor.untyped_storage().nbytes() == tensor.nbytes for tensor in fields(batch).values())


def test_the_caller_may_change_its_cuda_stream_within_a_block(world):
    batches, others = stream(world, 3, device="cuda"), [torch.cuda.Stream() for _ in range(3)]
    for step, expected in zip(range(9), stream(world, 3), strict=False):
        with torch.cuda.stream(others[step % 3]):
            assert_same_on("cuda:0", next(batches), expected)


def test_a_stream_goes_back_and_is_pickled(world):
    batches = assert_streams_alike(world, 2)
    state, copy, expected = batches.state_dict(), pickle.loads(pickle.dumps(batches)), stream(world, 3, start_step=2)
    list(itertools.islice(batches, 9))
    batches.load_state_dict(state)
    for batch in itertools.islice(expected, 4):
        assert_same_on("cuda:0", next(batches), batch)
        assert_same_on("cuda:0", next(copy), batch)


def test_a_column_of_one_row_is_pinned_whatever_its_stride():
    column = torch.arange(5.0).reshape(1, 5)[:, 2]
    assert tensor_on("cuda", column).cpu().tolist() == [2.0]


def test_a_later_pass_has_its_own_rows(world):
    batches, expected = assert_streams_alike(world, 3), stream(world, 3)
    for each in batches, expected:
        each.load_state_dict({"pass": 2, "row": 7})
    for _ in range(6):
        assert_same_on("cuda:0", next(batches), next(expected))
    assert batches.state_dict() == expected.state_dict()


def test_an_error_comes_with_the_batch_that_has_its_row():
    spec = {"factors": {"x": {"range": [0, 1]}}, "render": {"renderer": "sprites", "size": 16}}
    spec = {"worldgen": 1, **spec, "outcomes": {"root": {"range": [0, 1], "is": "sqrt(x - 0.04)"}}}

    def until_the_error(device):
        batches = []
        with pytest.raises(wg.WorldgenError) as caught:
            batches.extend(itertools.islice(stream(wg.load(spec), 2, device=device), 200))
        return len(batches), str(caught.value)

    assert until_the_error("cuda") == until_the_error("cpu") >= (2, "")


def test_memory_is_freed_with_the_stream(cuda):
    batches = stream(wg.load("dsprites", size=16), 3, device="cuda")
    list(itertools.islice(batches, 6))
    batches.close()
    del batches
    gc.collect()
    assert cuda.allocated() == 0


@pytest.mark.parametrize("renderer", ["canvas", "studio"])
def test_flow_and_poses(cuda, renderer):
    from tests.renderers.studio.test_motion import LAYERS, world_of

    layers = LAYERS if renderer == "studio" else ["flow", "visible"]
    films = world_of({"object1_x": "0.5 + t / 9"}, layers, (8, 9), renderer).sequences(2, frames=3)
    assert films[0]["flow"].any()
    assert_streams_alike(films, 1, 2).close()
    assert cuda.library.launches
