"""A scene's variables, wired to a renderer's inputs."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import buffers, portable, rng
from ..columns import EVERY_ROW, Some, fill_where, take
from ..devices import Array, Device, DrawsOnDevices
from ..devices.drawing import draws_on_devices
from ..errors import SpecError, WorldgenError, listing, unknown
from ..portable import Floats
from ..spec import limits
from ..spec.domains import Domain, labelled
from ..spec.expressions import Parser, constant
from ..spec.nodes import Node
from ..spec.operations import Expression
from ..spec.scene import Scene
from ..spec.syntax import Steps
from ..threads import Sharing
from .picking import Picking, index_input, leaves_of, members_in
from .protocol import Renderer, RendererInput, RendererOutput, filled_outputs
from .registry import checked_renderer, located

BATCH_BYTES = 16 * 2**30
_SIGNATURE_BITS = np.uint64(rng.SIGNATURE_BITS)
_RANDOM_BITS = ~np.uint64(0) << _SIGNATURE_BITS

# What a renderer is given: a column for each numeric input, one for each labelled input, and its words.
Feed: TypeAlias = tuple[Floats, NDArray[np.int64], rng.Words]
FeedOf: TypeAlias = Callable[[slice], Sequence[NDArray[Any]]]  # Gives the feed of some of the rows.


def check_batch_size(rows: int, row_bytes: int) -> None:
    if rows * row_bytes > BATCH_BYTES:
        raise WorldgenError(
            f"{rows:,} rows would take {rows * row_bytes / 2**30:,.0f} GiB, and a batch may take {BATCH_BYTES >> 30};"
            " read them in parts, or save them to a store"
        )


class Binding:
    """A scene tied to a renderer. Making a binding checks all that can be known without drawing rows."""

    def __init__(self, scene: Scene, renderer: Renderer, picking: Picking | None = None) -> None:
        self.scene, self.picking = scene, picking or Picking(scene, {})
        self._variables = {name: v for name, v in scene.variables.items() if v.section != "outcomes"}  # Fit to feed.
        offered = scene.physics.inputs if scene.physics else {}
        written = {name: node for name, node in offered.items() if name in renderer.inputs}
        written |= scene.inputs.fields(renderer.inputs)
        self._declared = tuple(renderer.inputs)
        nodes = {name: variable.name_node for name, variable in self._variables.items()} | dict(written)
        fed = {name: Node(name, node.location) for name, node in nodes.items()} | dict(written)
        picked = self.picking.indices(renderer.inputs, fed, _domain_of)
        nodes |= {name: Node(name, index.location) for name, index in picked.items()}
        with located(nodes, scene.inputs if written else scene.renderer):
            self.renderer = renderer = checked_renderer(renderer.specialised(frozenset(renderer.inputs.keys() & nodes)))
        self._domains = {name: _domain_of(declared) for name, declared in renderer.inputs.items()}
        self._swept: dict[str, list[str]] = {}  # The words of each expression that reads a parameter.
        steps = Steps(limits.ALL_STEPS)
        self._expressions = {name: self._bind(name, written.get(name), steps) for name in renderer.inputs} | picked
        self.variables_read = {name for bound in self._expressions.values() for name in bound.term.variables()}
        labels = {name: self._labels_of(name) for name, own in self._domains.items() if own.labels}
        self._counts: dict[str, Floats] = {}  # For each input whose index the scene gives itself, by label.
        for name, possible in labels.items():
            if (index := index_input(name)) in self._expressions and index not in picked:
                own = self._expressions[index]
                if (counts := self.picking.counts(name, self._domains[name].labels, possible, own)) is not None:
                    self._counts[name] = counts
        self._check_that_variables_show(written)
        with located(nodes, scene.renderer):
            renderer.check_labels(labels)
        counters = itertools.count(), itertools.count()  # Of a feed's numeric columns, and of its labelled ones.
        kinds = {name: bool(domain.labels) for name, domain in self._domains.items()}
        self._places = [(name, is_labelled, next(counters[is_labelled])) for name, is_labelled in kinds.items()]
        self._numeric = next(counters[0])
        self.outputs = self._chosen_outputs()
        self.main = next(iter(self.outputs))  # The key that a model sees.
        self.of_next_view = [key for key, output in self.outputs.items() if output.needs_next]
        filled = filled_outputs(renderer)
        shapes = {key: (scene.size if out.per_pixel else ()) + out.shape for key, out in self.outputs.items()}
        self._arrays = [(key, shapes[key], np.dtype(out.dtype), key in filled) for key, out in self.outputs.items()]
        self.row_bytes = sum(math.prod(shape) * dtype.itemsize for _, shape, dtype, _ in self._arrays)
        self._zeroed = self.outputs.keys() - filled
        self._sharings: dict[int, Sharing] = {}  # By the views in a run, since it is runs that are timed.
        drawn_by = renderer.name, *(f"{name} {node.text()}" for name, node in scene.assets.items())
        self._signature = np.uint64((rng.key(*drawn_by)[0] + renderer.version) % 2 ** int(_SIGNATURE_BITS))

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return self.renderer.version, vars(self)

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        """Refuse another version of the renderer, which another machine may supply from its own installation."""
        version, attributes = state
        vars(self).update(attributes)
        if self.renderer.version != version:
            raise WorldgenError(
                f"{self.renderer.name} is version {self.renderer.version} here, but {version} where the world was made"
            )

    def _chosen_outputs(self) -> dict[str, RendererOutput]:
        offered = self.renderer.outputs
        for layer in self.scene.layers:
            if layer.text() not in offered:
                raise layer.error(unknown(f"layer of {self.renderer.name}", layer.text(), offered))
        wanted = {next(iter(offered)), *(layer.text() for layer in self.scene.layers)}
        return {key: output for key, output in offered.items() if key in wanted}

    @property
    def dimensions(self) -> dict[str, list[str]]:
        """The names of each output's axes, after the rows."""
        return {
            key: (["height", "width"] if output.per_pixel else [])
            + ["channel" if key == "image" else f"{key}_{axis}" for axis in range(len(output.shape))]
            for key, output in self.outputs.items()
        }

    def sign(self, words: rng.Words) -> None:
        """Put the renderer's name, version and assets into the low bits of its words, which a batch carries."""
        words[...] = words & _RANDOM_BITS | self._signature

    def has_signed(self, words: rng.Words) -> bool:
        return bool(((words ^ self._signature) << (np.uint64(64) - _SIGNATURE_BITS) == 0).all())

    def _bind(self, name: str, node: Node | None, steps: Steps) -> Expression:
        domain, variables = self._domains[name], self._variables
        if node is None and name not in variables:
            default = self.renderer.inputs[name].default
            value = domain.labels.index(default) if isinstance(default, str) else default
            return Expression(constant(value), self.scene.renderer.location)
        node = node or Node(name, variables[name].domain_node.location)
        if (variable := variables.get(node.text().strip())) and bool(variable.domain.labels) == bool(domain.labels):
            self._check_domain(name, variable.domain, variable.domain_node)
        parser = Parser(node, self.scene.domains, steps=steps, may_pick=True)
        expression = parser.value(domain)
        if domain.labels and parser.names_parameter:
            self._swept[name] = re.findall(r"[\w.-]+", parser.whole_text)
        for read, place in parser.mentions.items():
            if read not in variables:
                raise SpecError(f"{read!r} is an outcome, which reaches no pixel; to show it, make it a factor", place)
        if expression.term.operation == "constant" and not domain.low <= float(expression.term.leaf) <= domain.high:
            raise node.error(f"{expression.term.leaf:g} is outside {self._range_of(name)}")
        return expression

    def _check_domain(self, name: str, given: Domain, node: Node) -> None:
        """Check the domain of a variable that feeds an input as it is. An open range is checked row by row instead."""
        domain = self._domains[name]
        if given.labels:
            for label in node.items():
                if domain.find(label.text()) is None:
                    raise label.error(f"the input {name!r} of {self.renderer.name}: {domain.not_found(label.text())}")
            return
        if given.picks:
            return
        slack = domain.period if domain.period and given.period == domain.period else 0.0
        ends = [*node.fields(("from", "to", "count")).items()] if node.is_mapping else enumerate(node.items())
        for key, end in ends:
            if key != "count" and not given.is_open and not domain.low - slack <= end.number() <= domain.high + slack:
                raise end.error(f"{end.number():g} is outside {self._range_of(name)}")

    def _range_of(self, name: str) -> str:
        domain = self._domains[name]
        return f"the range of {self.renderer.name}'s input {name!r}, {domain.low:g} to {domain.high:g}"

    def _check_that_variables_show(self, written: Mapping[str, Node]) -> None:
        showing = self.scene.with_ancestors(self.variables_read)
        for name, variable in self._variables.items():
            if variable.section != "confounders" and name not in showing:
                if self.scene.physics and name in self.scene.physics.state:
                    raise variable.name_node.error(
                        f"{name!r} reaches no input of {self.renderer.name}. Name its body as one of the renderer's"
                        " objects, such as object1, or write inputs that read its variables"
                    )
                free = [input_ for input_ in self._declared if input_ not in {*written, *self._variables}]
                if name in written:
                    cause = f"render.inputs gives the input {name!r} another value"
                else:
                    cause = unknown("input", name, free) if free else f"its inputs are {listing(self._declared)}"
                raise variable.name_node.error(
                    f"{name!r} reaches no input of {self.renderer.name}: {cause}. A class label, or anything else that"
                    " no pixel should show, goes under 'outcomes'"
                )

    def _labels_of(self, name: str) -> frozenset[str]:
        """The labels that an input can take, also with other parameters: a sweep should not make a scene a mistake."""
        labels, words = self._domains[name].labels, self._swept.get(name, ())
        leaves = ((leaf.arguments or [leaf])[0] for leaf in leaves_of(self._expressions[name].term))
        return frozenset(labels[int(leaf.leaf)] for leaf in leaves) | {*labels} & {*words}

    @property
    def computes_inputs(self) -> bool:
        """Whether some number is computed from variables, so that only drawn rows can show it to be out of range."""
        return bool(self._counts) or any(self._is_computed(name) for name in self._expressions)

    def variables_behind(self, prefix: str) -> set[str]:
        """The variables that the inputs with this prefix read."""
        own = (bound for name, bound in self._expressions.items() if name.startswith(prefix))
        return {name for bound in own for name in bound.term.variables()}

    def feeds_degrees(self, variable: str) -> bool:
        bound = self._expressions.items()
        return any(self._domains[name].period == 360 and variable in own.term.variables() for name, own in bound)

    def _is_computed(self, name: str) -> bool:
        term = self._expressions[name].term
        given = self.scene.domain_of(str(term.leaf)) if term.operation == "variable" else None
        is_unchecked = given is not None and (given.is_open or bool(given.picks))
        return not self._domains[name].labels and (is_unchecked or bool(term.arguments))

    def inputs(self, rows: NDArray[np.int64], values: Floats) -> dict[str, NDArray[Any]]:
        """Compute the inputs from `values`, which has a column for each variable. `rows` only serve errors."""
        return self.by_name(*self.feed(rows, values, np.zeros((len(rows), 1), np.uint64))[:2])

    def feed(self, rows: NDArray[np.int64], values: Floats, words: rng.Words) -> Feed:
        """Compute what the renderer is given from the parts of a state. Each array is a copy, which it may change."""
        columns, count = dict(zip(self.scene.variables, values.T, strict=True)), len(rows)
        numbers = np.empty((self._numeric, count), like=values).T
        positions = np.empty((len(self._places) - self._numeric, count), np.int64, like=values).T
        for name, column in (inputs := self.by_name(numbers, positions)).items():
            column[:] = self._expressions[name].evaluate(columns, rows)
            if not self._domains[name].labels and self._expressions[name].term.operation != "constant":
                self._bring_into_range(name, column, columns, rows)
        for name, counts in self._counts.items():
            index, labels = inputs[index_input(name)], inputs[name]
            if not (is_there := members_in(index) < take(counts, labels)).all():
                label = labels[row := is_there.argmin()]
                problem = (
                    f"{self._domains[name].labels[label]!r} has only {counts[label]:,.0f} files, and a variable with"
                    f" 'picks' would choose evenly among them; the index is {index[row]:g}"
                )
                self._expressions[index_input(name)].require(is_there, problem, columns, rows)
        return numbers, positions, rng.mix(rng.unsigned(words[:, -1]))

    @property
    def varying_indices(self) -> dict[str, Expression]:
        """For each input that can show a collection, its index, if the scene computes that itself from variables."""
        indices = {name: self._expressions[index_input(name)] for name in self._counts}
        return {name: index for name, index in indices.items() if index.term.variables()}

    def by_name(self, numbers: Floats, positions: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        lines = numbers.T, positions.T
        return {name: lines[is_labelled][line] for name, is_labelled, line in self._places}

    def _bring_into_range(
        self, name: str, values: Floats, columns: Mapping[str, Floats], rows: NDArray[np.int64]
    ) -> None:
        domain = self._domains[name]
        slack = (domain.period or 0.0) + 1e-9 * max(abs(domain.low), abs(domain.high))
        near = (values >= domain.low - slack) & (values <= domain.high + slack)
        if not near.all():
            problem = f"the value {values[near.argmin()]:g} is outside {self._range_of(name)},"
            self._expressions[name].require(near, problem, columns, rows)

        def moved(some: Some) -> Floats:
            wrapped = domain.low + (values[some] - domain.low) % domain.period if domain.period else values[some]
            return portable.clip(wrapped, domain.low, domain.high)

        fill_where(values, (values < domain.low) | (values > domain.high), moved)

    def _given(self, feed: Sequence[NDArray[Any]], views: int) -> dict[str, NDArray[Any]]:
        inputs = self.by_name(feed[0], feed[1])
        if self.of_next_view:
            inputs["<has_next>"] = np.arange(len(feed[2])) % views < views - 1
        return inputs

    def render(self, count: int, feed_of: FeedOf, threads: int | None, views: int = 1) -> dict[str, NDArray[Any]]:
        """Draw some rows, and give the batch keys that the renderer fills. Each thread asks for its part's feed.

        Each run of so many `views` is drawn together.
        """
        check_batch_size(count, self.row_bytes)
        out = {key: buffers.empty((count, *shape), dtype) for key, shape, dtype, _ in self._arrays}

        def draw(part: slice) -> None:
            if views > 1 and part is not EVERY_ROW:
                part = slice(part.start * views, part.stop * views)
            feed = feed_of(part)
            layers = out if part is EVERY_ROW else {key: layer[part] for key, layer in out.items()}
            for key in self._zeroed:
                layers[key].fill(0)
            self.renderer.render(self._given(feed, views), feed[2], MappingProxyType(layers))

        if count:
            sharing = self._sharings.get(views) or self._sharings.setdefault(views, Sharing(views * self.row_bytes))
            sharing.run(draw, count // views, threads)
        return out

    def drawn_on(self, device: Device, feed: Sequence[NDArray[Any]], views: int = 1) -> dict[str, Array]:
        """Draw a feed's rows into a device's own arrays, with a renderer that can."""
        assert isinstance(self.renderer, DrawsOnDevices)
        check_batch_size(count := len(feed[2]), self.row_bytes)
        out = {
            key: (device.empty if is_filled else device.zeros)((count, *shape), dtype)
            for key, shape, dtype, is_filled in self._arrays
        }
        self.renderer.draw_on(device, self._given(feed, views), feed[2], out)
        return out

    @property
    def without_pixels(self) -> list[str]:
        """The outputs that need no drawing. A subclass's own `render` may change any, so then there are none."""
        renderer: Any = self.renderer
        return [key for key in self.outputs if draws_on_devices(renderer) and key in renderer.without_pixels]

    def undrawn(self, feed: Sequence[NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Give the outputs `without_pixels`."""
        assert isinstance(self.renderer, DrawsOnDevices)
        layers = self.renderer.layers_without_pixels(self.by_name(feed[0], feed[1]), len(feed[2]), self.scene.size)
        return {key: layers[key] for key in self.without_pixels}


def _domain_of(declared: RendererInput) -> Domain:
    if declared.range is None:
        return labelled(tuple(declared.labels or ()))
    return Domain(*declared.range, declared.period)
