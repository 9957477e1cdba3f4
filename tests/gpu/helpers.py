import numpy as np
import torch

from worldgen.devices import CPU


def columns_of(renderer, rows):
    """A row maps inputs to numbers or labels. Gives a column for each input that any row has."""
    columns = {}
    for name in sorted({name for row in rows for name in row}):
        values, labels = [row.get(name, renderer.inputs[name].default) for row in rows], renderer.inputs[name].labels
        columns[name] = np.array([labels.index(value) for value in values]) if labels else np.array(values, float)
    return columns


def any_rows(renderer, names, count, ends, seed):
    """Draw these inputs from their whole ranges, or near their defaults. A share `ends` of them are at an end."""
    random = np.random.default_rng(seed)

    def value(declared):
        if declared.labels:
            return declared.labels[random.integers(len(declared.labels))]
        if random.random() < ends:
            return random.choice([*declared.range, random.uniform(*declared.range)])
        spread = (declared.period or min(np.ptp(declared.range), 1.0)) / 2
        return np.clip(random.normal(declared.default, spread), *declared.range)

    return [{name: value(renderer.inputs[name]) for name in names} for _ in range(count)]


def assert_draws_as_the_cpu(gpu, renderer, rows, size, layers=None):
    """By default with every layer. Gives the outputs."""
    columns, words = columns_of(renderer, rows), np.arange(len(rows), dtype=np.uint64) * np.uint64(3**40)
    renderer = renderer.specialised(frozenset(columns))
    columns = columns_of(
        renderer, [{name: each.default for name, each in renderer.inputs.items()} | row for row in rows]
    )
    columns["<has_next>"] = np.arange(len(rows)) < len(rows) - 1

    def drawn(on):
        out = {}
        for key in renderer.outputs if layers is None else ("image", *layers):
            output, make = renderer.outputs[key], on.empty if key in renderer.fills_every_byte_of else on.zeros
            out[key] = make((len(rows), *(size if output.per_pixel else ()), *output.shape), np.dtype(output.dtype))
        renderer.draw_on(on, columns, words, out)
        return out

    expected = drawn(CPU)
    with gpu.drawing():
        got = gpu.card.fetched(drawn(gpu))
    for key, values in expected.items():
        differing = [row for row in range(len(rows)) if got[key][row].tobytes() != values[row].tobytes()]
        assert not differing, f"{key} differs in the rows {differing}"
    return got


def fields(batch):
    return batch if isinstance(batch, dict) else dict(enumerate(batch))


def assert_same_on(device, got, expected):
    """`expected` has tensors on the CPU."""
    assert type(got) is type(expected)
    assert list(fields(got)) == list(fields(expected))
    for tensor, other in zip(fields(got).values(), fields(expected).values(), strict=True):
        assert (tensor.device, tensor.dtype, tensor.is_contiguous()) == (torch.device(device), other.dtype, True)
        np.testing.assert_array_equal(tensor.cpu().numpy(), other.numpy(), strict=True)
