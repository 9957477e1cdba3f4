"""What the kernel keeps between rows must change no bit."""

import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import room
from worldgen.devices import CPU
from worldgen.renderers.kit.memo import _FIRST_RECORD, Memory
from worldgen.renderers.room.classic import kernel

MB = 2**20
LEVELS = {"scale": [0.1, 1, np.nextafter(1, 2), 2], "orientation": [-30, -0.0, 0, 100], "light": [0, 2, 100]}
RANGES = {"scale": (0.1, 2), "orientation": (-360, 360), "light": (-360, 360)}


def table(count, continuous=(), seed=0):
    random = np.random.default_rng(seed)
    scale, orientation, light = (
        random.uniform(*RANGES[name], count) if name in continuous else random.choice(LEVELS[name], count)
        for name in LEVELS
    )
    return np.array([*random.random((3, count)), scale, random.integers(4, size=count), orientation, light])


def drawn(rows, size):
    images = np.empty((rows.shape[1], *size, 3), np.uint8)
    kernel.draw(CPU, np.ascontiguousarray(rows), images)
    return images


def drawn_afresh(rows, size):
    """Each row alone, with no room to keep anything."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "MEMORY", Memory(0))
        return np.concatenate([drawn(row[:, None], size) for row in rows.T])


@pytest.fixture
def memory(monkeypatch):
    """A function that gives the kernel an empty memo of some size."""
    monkeypatch.setattr(kernel, "MEMORY", None)
    return lambda size: setattr(kernel, "MEMORY", Memory(size))


def bytes_asked_for():
    return 64 * int(kernel.MEMORY.lines().view(np.int64)[0, 0])


@pytest.mark.parametrize("room_for", [MB // 4, 64 * MB])
@pytest.mark.parametrize("continuous", [(), ["light"], ["scale"], ["orientation"]])
def test_kept_rows_are_as_if_drawn_afresh(memory, continuous, room_for):
    memory(room_for)
    rows = table(600, continuous)
    rows = np.concatenate([rows, rows[:, :100].repeat(2, axis=1)], axis=1)
    for size in (32, 32), (32, 31), (31, 32), (32, 64), (8, 8):  # The first two have the same padded shape.
        np.testing.assert_array_equal(drawn(rows, size), drawn_afresh(rows, size))


def test_the_largest_images(memory):
    memory(16 * MB)  # Room for some of the parts.
    rows = table(3)[:, [0, 1, 2] * 3]
    rows[3] = 2
    images = drawn(rows, (1024, 1024))
    assert bytes_asked_for() > 16 * MB
    assert (images.reshape(3, 3, -1) == drawn_afresh(rows[:, :3], (1024, 1024)).reshape(3, -1)).all()


@pytest.mark.parametrize(("scene", "most"), [("shapes3d", 10 * MB), ("shapes3d-confounded", 16 * MB)])
def test_a_levelled_scene_is_kept_once_and_then_read(memory, scene, most):
    memory(64 * MB)
    data = wg.load(scene, threads=1).samples(30_000)
    for start in range(0, 15_000, 1000):
        data[start : start + 1000]
    kept, before = bytes_asked_for(), data[-20:]["image"]
    assert MB < kept < most
    records = kernel.MEMORY.lines()[_FIRST_RECORD:][: kept // 64]
    records[(records > 0.1) & (records < 0.9)] *= 0.5  # Shares and brightnesses. Rows and lines are whole numbers.
    assert (data[-20:]["image"] != before).any(axis=(1, 2, 3)).all()
    assert len(pickle.dumps(data)) < MB // 10


def test_continuous_geometry_takes_no_room_even_in_pairs(memory):
    memory(64 * MB)
    factors = {"wall_hue": {"range": [0, 1]}, "scale": {"range": [0.5, 1]}, "orientation": {"range": [-30, 30]}}
    world = room(factors, 16)
    world.samples(5000)[:]
    world.match_pairs(100, change=["wall_hue"])[:]
    assert bytes_asked_for() == 0


def test_a_full_memo_serves_for_a_while_and_then_makes_way(memory):
    memory(MB)
    first, rows = kernel.MEMORY.lines(), table(2000)
    drawn(rows[:, :300], (64, 64))
    assert bytes_asked_for() > MB
    assert kernel.MEMORY.lines() is first
    drawn(rows, (64, 64))
    assert bytes_asked_for() == 0
    assert kernel.MEMORY.lines().shape == first.shape


@pytest.mark.parametrize("room_for", [MB // 8, 64 * MB])
def test_threads_that_fill_and_empty_one_memo(memory, room_for):
    rows = table(500)
    expected = drawn_afresh(rows, (16, 32))

    def agrees(seed):
        order = np.random.default_rng(seed).permutation(500)
        return np.array_equal(drawn(rows[:, order], (16, 32)), expected[order])

    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            memory(room_for)
            assert all(pool.map(agrees, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_while_another_thread_fills_the_memo(memory):
    rows, stop = table(300), threading.Event()
    expected = drawn_afresh(rows, (64, 64))
    memory(8 * MB)  # The first fork may come before the thread has made one.

    def keep_filling():
        while not stop.is_set():
            memory(8 * MB)
            drawn(rows, (64, 64))

    def check():
        np.testing.assert_array_equal(drawn(rows, (64, 64)), expected)

    with ThreadPoolExecutor(1) as pool:
        filling = pool.submit(keep_filling)
        try:
            for _ in range(12):
                child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
                child.start()
                child.join(30)
                assert child.exitcode == 0
        finally:
            stop.set()
        filling.result()
