"""Where pixels are drawn, and what happens where a GPU cannot draw them."""

import gc
import itertools
import multiprocessing
import pickle
import threading
from contextlib import closing

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import worldgen as wg
from tests.helpers import assert_same, python
from worldgen.commands.main import main
from worldgen.compiling import ptx
from worldgen.devices import cards, driver
from worldgen.devices.gpu import Gpu
from worldgen.renderers.room import Room
from worldgen.renderers.room.classic import kernel as classic
from worldgen.renderers.room.general import kernel as general
from worldgen.rendering import gpus
from worldgen.tensors import as_tensors
from worldgen.torch import encoder, stream
from worldgen.training import load_encoder, train

from .helpers import assert_same_on


def shapes(**options):
    return wg.load("shapes3d", size=16, **options)


def launches(cuda):
    return len(cuda.library.launches)


def test_a_named_gpu_draws_a_data_set_s_arrays(cuda):
    got, expected = (shapes(device=device, layers=["mask"]).match_pairs(5, change=1) for device in ("cuda", None))
    assert_same(got[:], expected[:])
    assert_same(got[3], expected[3])
    assert {type(values) for values in got[:].values()} == {np.ndarray}
    assert cuda.allocated(0) > cuda.allocated(1) == 0


@pytest.mark.parametrize("device", [None, "cpu", torch.device("cpu")])
def test_arrays_are_otherwise_drawn_on_the_cpu(cuda, device):
    shapes(device=device).samples(5)[:]
    assert not cuda.library.launches


@pytest.mark.parametrize(
    ("named", "wanted", "drawing"),
    [(None, "cuda", 1), (None, "cuda:0", 0), ("cuda", "cuda:0", 0), ("cuda:0", "cuda", 0), ("cpu", "cuda", None)],
)
def test_each_rank_uses_its_own_gpu(cuda, named, wanted, drawing):
    world = shapes(device=named)
    torch.cuda.set_device(1)  # As a rank does, perhaps after it has loaded the world.
    batches = stream(world, 3, device=wanted)
    for _, got, expected in zip(range(3), batches, stream(shapes(), 3), strict=False):
        assert_same_on("cuda:1" if wanted == "cuda" else wanted, got, expected)
    batches.close()
    assert [index for index, _ in cuda.library._modules][:1] == ([] if drawing is None else [drawing])
    assert {index for index, _ in cuda.library._modules} <= {drawing}


def test_saving_draws_on_the_caller_s_gpu_and_does_not_record_it(cuda, tmp_path):
    torch.cuda.set_device(1)
    shapes(device="cuda", threads=2).samples(20).save(tmp_path / "gpu.zarr")
    shapes().samples(20).save(tmp_path / "cpu.zarr")
    assert {index for index, _ in cuda.library._modules} == {1}
    got, expected = (wg.open_dataset(tmp_path / name) for name in ("gpu.zarr", "cpu.zarr"))
    assert_same(got[:], expected[:])
    assert not any(b"cuda" in file.read_bytes() for file in (tmp_path / "gpu.zarr").rglob("*.json"))


def test_the_command(cuda, tmp_path, capsys):
    command = ["render", "shapes3d", str(tmp_path / "x.zarr"), "-n", "9", "--size", "16", "--device"]
    assert main([*command, "cuda:7"]) != 0
    assert capsys.readouterr().err.strip().endswith("cannot draw on cuda:7: the last GPU here is cuda:1")
    assert main([*command, "cuda"]) == 0
    assert cuda.library.launches
    assert_same(wg.open_dataset(tmp_path / "x.zarr")[:], shapes().samples(9)[:])


@pytest.mark.parametrize("as_bytes", [False, True])
def test_counterfactuals_and_actions_of_a_batch_on_a_gpu(cuda, as_bytes):
    world = shapes(layers=["depth"])
    here, there = (as_tensors(world.samples(4)[:], torch.device(name), not as_bytes) for name in ("cpu", "cuda:1"))
    for edit in (
        lambda batch: world.counterfactual(batch, {"shape": "cube"}),
        lambda batch: world.act(batch, {"floor_hue": 1}),
    ):
        expected, before = edit(here), launches(cuda)
        with torch.cuda.stream(torch.cuda.Stream(1)) if as_bytes else torch.cuda.device(0):
            torch.cuda.current_stream(1).wait_stream(cuda._defaults[1])
            for tensor in there.values():
                tensor.record_stream(torch.cuda.current_stream(1))
            assert_same_on("cuda:1", edit(there), expected)
        assert launches(cuda) > before


def test_the_step_of_a_batch_on_a_gpu(cuda):
    world = wg.load("pong", size=16)
    here, there = (as_tensors(world.samples(4)[:], torch.device(name), True) for name in ("cpu", "cuda:1"))
    expected, before = world.step(here, {"paddle_left_y": here["factors"][:, 1]}), launches(cuda)
    assert_same_on("cuda:1", world.step(there, {"paddle_left_y": there["factors"][:, 1]}), expected)
    assert launches(cuda) > before


def test_a_counterfactual_keeps_images_off_the_host_and_still_knows_another_world_s(cuda, monkeypatch):
    monkeypatch.setattr(gpus, "_CHECKED_BYTES", 0)
    world = wg.load("dsprites", size=16)
    with closing(stream(world, 4, device="cuda")) as batches:
        batch = next(batches)
    cuda.fetched.clear()
    world.counterfactual(batch, {"shape": "heart"})
    assert max(map(len, cuda.fetched)) == 2
    with pytest.raises(wg.WorldgenError, match="'image' is not what this world draws"):
        world.counterfactual(batch | {"image": batch["image"].roll(1, 0)}, {"shape": "heart"})


def test_evaluate_draws_where_the_encoder_is(cuda):
    torch.manual_seed(0)
    module, world = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 4)), wg.load("dsprites", size=8)
    options = {"metrics": ["mcc"], "baselines": False}
    expected = wg.evaluate(encoder(module), world, **options)["mcc"].score
    assert not cuda.library.launches
    assert wg.evaluate(encoder(module.to("cuda:1")), world, **options)["mcc"].score == expected
    assert {index for index, _ in cuda.library._modules} == {1}


@pytest.mark.parametrize("joined", [False, True])
def test_the_trainer_draws_where_it_trains(cuda, tmp_path, joined):
    data = wg.load("dsprites", size=16).match_pairs(40, change=1)
    if joined:
        data.save(tmp_path / "stored.zarr")
        data = wg.open_dataset(tmp_path / "stored.zarr") + data
    for device in "cpu", "cuda":
        assert not cuda.library.launches
        train(data, tmp_path / device, model="gvae", steps=2, batch_size=2, device=device)
    assert cuda.library.launches
    assert (tmp_path / "cuda" / "loss.csv").read_text() == (tmp_path / "cpu" / "loss.csv").read_text()
    images = data[:3]["image"][:, 0]
    encode = load_encoder(tmp_path / "cuda", device="cuda")
    np.testing.assert_array_equal(encode(torch.from_numpy(images).to(encode.device)), encode(images))


class Negative(Room):
    def render(self, inputs, words, out):
        super().render(inputs, words, out)
        np.invert(out["image"], out=out["image"])


def patched():
    room = Room()
    room.render = Negative().render
    return room


@pytest.mark.parametrize("renderer", [Negative, patched])
def test_a_user_s_render_runs_on_the_cpu(cuda, renderer):
    got, plain = next(stream(shapes(renderer=renderer()), 4, device="cuda")), shapes().samples(4)[:]["image"]
    np.testing.assert_array_equal(got["image"].cpu().numpy(), np.moveaxis(255 - plain, -1, 1) / np.float32(255))
    assert not cuda.library.launches
    with pytest.raises(wg.WorldgenError, match=r"^cannot draw on cuda: the renderer room has a render that runs only"):
        shapes(renderer=renderer(), device="cuda")


def no_driver(cuda, patch):
    def missing():
        raise OSError("libcuda.so.1: cannot open shared object file")

    patch.setattr(driver, "open_library", missing)


def old_card(cuda, patch):
    cuda.facts.minor = 0


def little_memory(cuda, patch):
    patch.setattr(cards, "_MOST_SCRATCH_BYTES", 100_000)


def no_room_for_the_memo(cuda, patch):
    cuda.facts.total_memory = 30_000_000


def few_registers(cuda, patch):
    cuda.library.blocks_at_once = 0


def old_driver(cuda, patch):
    cuda.library.failing["cuModuleLoadData"] = 218


def no_room_for_stacks(cuda, patch):
    cuda.library.failing["cuLaunchKernel"] = 2


def edited_sources(cuda, patch):
    patch.setattr(classic.KERNEL, "_ptx", None)
    patch.setattr(classic.KERNEL, "_sources", "as they were")


def wrong_constant(cuda, patch):
    """Each float32 0.5 in the kernel becomes a little more."""
    text = classic.KERNEL.ptx()
    patch.setattr(classic.KERNEL, "_ptx", text.replace("0f3F000000", "0f3F100000"))


FAILURES = {
    no_driver: "NVIDIA's driver is not installed",
    old_card: "the Emulator has compute capability 7.0, and 7.5 is needed",
    little_memory: "it has too little free memory: images of this size need",
    no_room_for_the_memo: "it has too little free memory",
    few_registers: "the Emulator has too few registers for the room renderer",
    old_driver: "cuModuleLoadData failed: a PTX JIT compilation failed",
    no_room_for_stacks: "cuLaunchKernel failed: out of memory",
    edited_sources: "compiling for it failed: worldgen's files have changed since this program started",
    wrong_constant: "its 'image' for shapes3d differs from the CPU's",
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_named_gpu_that_cannot_draw_is_refused_in_one_line(cuda, monkeypatch, failure):
    shapes().samples(1)
    failure(cuda, monkeypatch)
    for read in lambda world: world.samples(16)[:], lambda world: next(stream(world, 16, device="cuda")):
        with pytest.raises(wg.WorldgenError, match=f"^cannot draw on cuda(:0)?: {FAILURES[failure]}[^\n]*$"):
            read(shapes(device="cuda"))


@pytest.mark.parametrize("failure", FAILURES)
def test_otherwise_the_cpu_draws_and_says_so_once(cuda, monkeypatch, failure):
    shapes().samples(1)
    failure(cuda, monkeypatch)

    def first_batches():
        with closing(stream(shapes(), 4, device="cuda")) as batches:
            return list(itertools.islice(batches, 7))

    with pytest.warns(
        UserWarning, match=f"^the CPU draws the pixels, because cuda:0 cannot: {FAILURES[failure]}"
    ) as said:
        batches = first_batches()
    for got, expected in zip(batches, stream(shapes(), 4), strict=False):
        assert_same_on("cuda:0", got, expected)
    assert len(said) == 1


def test_a_card_that_drew_wrongly_serves_no_other_world(cuda, monkeypatch):
    wrong_constant(cuda, monkeypatch)
    with pytest.raises(wg.WorldgenError, match="differs"):
        shapes(device="cuda").samples(16)[:]
    with pytest.raises(wg.WorldgenError, match="its 'image' for shapes3d differs"):
        wg.load("dsprites", device="cuda:0")
    wg.load("dsprites", size=16, device="cuda:1").samples(2)[:]


def test_a_thread_that_was_waiting_does_not_draw_on_a_card_that_drew_wrongly(cuda):
    waiting = Gpu(0)
    with pytest.raises(wg.WorldgenError):
        Gpu(0).card.distrust("it drew wrongly")
    with pytest.raises(wg.WorldgenError, match="it drew wrongly"), waiting.drawing():
        pass


def test_a_fault_within_a_kernel_is_told_in_one_line(cuda, monkeypatch):
    def wait():
        raise RuntimeError("CUDA error: misaligned address\nCUDA kernel errors might be asynchronously reported")

    monkeypatch.setattr(cuda, "wait", wait)
    with pytest.raises(wg.WorldgenError, match=r"^cannot draw on cuda: CUDA error: misaligned address$"):
        shapes(device="cuda").samples(2)[:]


def test_a_kernel_that_first_runs_late_is_checked_too(cuda, monkeypatch):
    monkeypatch.setattr(gpus, "_CHECKED_BYTES", 0)
    monkeypatch.setattr(general.KERNEL, "_ptx", general.KERNEL.ptx().replace("0f3F000000", "0f3F100000"))
    world = wg.load({"worldgen": 1, "factors": {"shape": {"labels": ["cube", "cone"]}}}, size=16, device="cuda")
    world.do(shape="cube").samples(8)[:]
    with pytest.raises(wg.WorldgenError, match="differs from the CPU's"):
        world.do(shape="cone").samples(8)[:]


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cuda:01", "mps", "CUDA", 0, "cuda\n", b"cuda"])
def test_a_device_that_is_none(device):
    with pytest.raises(wg.WorldgenError, match="device must be 'cpu', 'cuda' or such as 'cuda:1', not "):
        shapes(device=device)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_machine_without_a_gpu():
    with pytest.raises(wg.WorldgenError, match=r"^cannot draw on cuda: PyTorch (.* without CUDA|finds no NVIDIA GPU)"):
        shapes(device="cuda")
    program = "import sys, worldgen\nsys.modules['torch'] = None\ntry: worldgen.load('chain', device='cuda')\n"
    assert "drawing on a GPU needs torch" in python("-c", program + "except Exception as error: print(error)").stdout


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_worker_is_refused_a_named_gpu(cuda):
    data = shapes(device="cuda").samples(4)
    data[:]
    with pytest.raises(wg.WorldgenError, match="cannot draw on cuda: CUDA does not work in a forked process"):
        next(iter(DataLoader(data, 2, num_workers=1, multiprocessing_context="fork")))


def test_a_worker_draws_on_the_cpu_if_no_gpu_was_named(cuda, monkeypatch):
    batches = pickle.loads(pickle.dumps(stream(shapes(), 4, device="cuda")))
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert_same_on("cuda:0", next(batches), next(stream(shapes(), 4)))
    assert not cuda.library.launches


def test_a_pickled_world_keeps_its_device_and_none_of_its_memory(cuda):
    data = shapes(device="cuda:1").samples(4)
    expected, before = data[:], launches(cuda)
    pickled = pickle.dumps(data)
    assert len(pickled) < 10**5
    assert_same(pickle.loads(pickled)[:], expected)
    assert launches(cuda) > before


def test_threads_share_a_world(cuda):
    data, got = shapes(device="cuda").samples(24), {}
    threads = [threading.Thread(target=lambda n=n: got.update({n: data[n::3]})) for n in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for number in range(3):
        assert_same(got[number], shapes().samples(24)[number::3])


def test_memory_is_freed_with_its_world(cuda):
    world = shapes(device="cuda", layers=["boxes"])
    world.do(shape="cube").samples(8)[:]
    held = cuda.allocated()
    world.samples(8, seed=1)[:]
    assert cuda.allocated() == held > 2**26
    del world
    gc.collect()
    assert cuda.allocated() == 0


def test_a_compiler_that_cannot_start(monkeypatch):
    monkeypatch.setattr(ptx.sys, "executable", "/no/such/python")
    with pytest.raises(wg.WorldgenError, match="the compiler could not be started"):
        ptx.compiled(classic.KERNEL._function, "", classic.KERNEL.team, "")
