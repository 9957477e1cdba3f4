"""Choose where pixels are drawn, and draw them there if that is a GPU.

A device that the user *named* is obeyed, or refused with the cause. Otherwise pixels are drawn where they are *wanted*,
and on the CPU whenever that GPU cannot draw them.
"""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from ..devices import Array
from ..devices.drawing import draws_on_devices
from ..errors import DeviceError, WorldgenError, quoted, require_extra, warn
from ..threads import is_worker_process, run_all
from .binding import Binding

if TYPE_CHECKING:
    from ..compiling import Kernel
    from ..devices.gpu import Gpu

Feed = Sequence[NDArray[Any]]
OnCpu = Callable[[Feed], dict[str, NDArray[Any]]]

# So much of what each kernel first draws for a world is compared with the CPU's, but at least so many rows.
_CHECKED_BYTES, _FEWEST_CHECKED = 2**22, 4


class Where(NamedTuple):
    named: str | None = None  # "cpu", "cuda" or such as "cuda:1".
    wanted: str | None = None  # A GPU with its index. Outputs that a GPU draws are then tensors.

    @property
    def gpu(self) -> str | None:
        """The GPU that is to draw. Plain "cuda" is the one where the pixels are wanted, if there is one."""
        if self.named == "cpu":
            return None
        return self.wanted or self.named if self.named in (None, "cuda") else self.named


def checked_device(device: Any) -> str | None:
    """Give the name of a device that was given as a name or as a `torch.device`, or refuse it."""
    if device is not None and not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]{0,2}))?", str(device)):
        raise WorldgenError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {quoted(device)}")
    return None if device is None else str(device)


class Gpus:
    """What one world keeps on each GPU. A pickled copy starts with nothing."""

    def __init__(self) -> None:
        self._gpus: dict[int, Gpu] = {}
        self._given_up: dict[str | None, object] = {}
        self._checked: dict[tuple[int, Kernel, tuple[str, ...]], int] = {}  # Rows, by card, kernel and outputs.
        self._opening = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Gpus, ()

    def index(self, where: Where, binding: Binding) -> int | None:
        """Give the index of the GPU that will draw, as far as is known before it has, or None for the CPU."""
        if (name := where.gpu) is None:
            return None
        is_able = draws_on_devices(binding.renderer)
        if where.named is None and (name in self._given_up or not is_able or is_worker_process()):
            return None
        with self._or_cpu(where):
            if not is_able:
                raise DeviceError(f"the renderer {binding.renderer.name} has a render that runs only on the CPU")
            require_extra("torch", "torch", "drawing on a GPU")
            from ..devices.cards import index_of

            return index_of(name)
        return None

    @contextmanager
    def _or_cpu(self, where: Where) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            if where.named:
                raise WorldgenError(f"cannot draw on {where.gpu}: {error}") from None
            self._gpus.clear()
            if self._given_up.setdefault(where.gpu, own := object()) is own:  # Several threads may fail at once.
                warn(f"the CPU draws the pixels, because {where.gpu} cannot: {error}")

    def prepare(self, where: Where, binding: Binding) -> None:
        """Prepare the renderer. For a GPU, its kernels are compiled for both targets at once."""
        renderer: Any = binding.renderer
        if self.index(where, binding) is not None:
            jobs = [renderer.prepare, *(kernel.ptx for kernel in renderer.expected_kernels() if not kernel.has_ptx)]
            with self._or_cpu(where):
                run_all(lambda job: job(), jobs, len(jobs))
                return
        renderer.prepare()

    def render(self, where: Where, binding: Binding, feed: Feed, on_cpu: OnCpu, views: int = 1) -> dict[str, Array]:
        """Give tensors that the calling thread's stream may use, if they are wanted and a GPU draws; or else arrays."""
        if len(feed[-1]) and (index := self.index(where, binding)) is not None:
            with self._or_cpu(where):
                gpu = self._gpu_at(index)
                out = self._drawn(gpu, binding, feed, on_cpu, views)
                if where.wanted:
                    gpu.card.hand_over(list(out.values()))
                    return out
                return gpu.card.fetched(out)
        return on_cpu(feed)

    def _gpu_at(self, index: int) -> "Gpu":
        from ..devices.gpu import Gpu

        with self._opening:
            return self._gpus.get(index) or self._gpus.setdefault(index, Gpu(index))

    def _drawn(self, gpu: "Gpu", binding: Binding, feed: Feed, on_cpu: OnCpu, views: int) -> dict[str, Array]:
        with gpu.drawing() as kernels:
            out = binding.drawn_on(gpu, feed, views)
            keys = [(gpu.card.device.index, kernel, tuple(out)) for kernel in kernels]
            checked = min(self._checked.get(key, 0) for key in keys)
            if (due := max(_CHECKED_BYTES // binding.row_bytes, _FEWEST_CHECKED) - checked) > 0:
                step = max(len(feed[-1]) // due, 1)
                rows = slice(None, None, step) if views == 1 else slice(-(-due // views) * views)  # Whole runs.
                expected = on_cpu([column[rows] for column in feed])
                if key := _first_difference(gpu.card.fetched({key: out[key][rows] for key in out}), expected):
                    gpu.card.distrust(f"its {key!r} for {binding.scene.name} differs from the CPU's, which is a bug")
                self._checked |= {key: self._checked.get(key, 0) + len(expected[binding.main]) for key in keys}
        return out


def _first_difference(got: Mapping[str, NDArray[Any]], expected: Mapping[str, NDArray[Any]]) -> str | None:
    return next((key for key in expected if got[key].tobytes() != expected[key].tobytes()), None)
