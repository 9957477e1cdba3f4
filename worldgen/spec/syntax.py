"""The text of an expression, and Python's tree of it: where each part stands, and the same text in a normal form."""

import ast
import itertools
import re
import warnings
from collections.abc import Callable, Collection, Container
from functools import cached_property
from typing import cast

from ..errors import Location, SpecError, quoted, unknown
from . import aggregates, limits
from .nodes import Node

PICK_HINT = "pick takes labels that are plain names; for others write a if x == 'dark red' else b"


def previous(name: str) -> str:
    return f"prev({name})"


def _rewritten(tree: ast.expr, replace: Callable[[ast.AST], ast.AST]) -> ast.expr:
    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return self.generic_visit(node) if (new := replace(node)) is node else new

    return cast(ast.expr, Rewriter().visit(tree))


class Syntax:
    """One scalar of a spec, before its parts have a meaning."""

    def __init__(self, node: Node, variables: Collection[str]) -> None:
        self._node = node
        self._names = variables
        self._indent = len(node.text()) - len(node.text().lstrip())
        self.text = node.text().strip().replace("\n", " ")
        if len(self.text) > limits.EXPRESSION_LENGTH:
            raise node.error(f"the expression is longer than {limits.EXPRESSION_LENGTH:,} characters")
        self._disguised = aggregates.disguised(self.text)  # What Python's parser reads.
        self._numbers: dict[str, int] = {}  # Of the indices of the repeats that are being read.
        self._labels: dict[tuple[int, int | None], str] = {}  # Those read so far, by their place in the text.

    def normal_text(self) -> str:
        """What has been read, the same however it was spaced, quoted or numbered, and its lists were ordered."""
        return self._unparse(self._normal(self._parse()))

    def normal_parts(self) -> list[str]:
        """The conditions that `and` joins, each as normal text."""
        parts = [self._normal(self._parse())]
        while joined := [part for part in parts if isinstance(part, ast.BoolOp) and isinstance(part.op, ast.And)]:
            parts = [part for part in parts if part not in joined] + [inner for part in joined for inner in part.values]
        return list(map(self._unparse, parts))

    def _unparse(self, tree: ast.expr) -> str:
        if len(text := aggregates.filled(ast.unparse(tree), {})) > limits.EXPRESSION_LENGTH:
            raise self._node.error(
                f"spelled out, the expression is longer than {limits.EXPRESSION_LENGTH:,} characters"
            )
        return text

    def _normal(self, tree: ast.expr) -> ast.expr:
        def tidy(part: ast.AST) -> ast.AST:
            if isinstance(part, ast.expr) and (place := (part.col_offset, part.end_col_offset)) in self._labels:
                return ast.Constant(self._labels[place])
            match part:
                case ast.Constant(float(number)) if number.is_integer() and number < 1e15:
                    return ast.Constant(int(number))
                case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                    return ast.List(sorted(map(self._normal, items), key=ast.unparse), ast.Load())
                case ast.comprehension(target, _, conditions) if span := aggregates.span_of(part):
                    ends = ast.Name("..".join(ast.unparse(self._normal(end)) for end in span[1:]), ast.Load())
                    return ast.comprehension(target, ends, list(map(self._normal, conditions)), 0)
            return part

        return _rewritten(tree, tidy)

    def _parse(self) -> ast.expr:
        # YAML may have joined the lines already, and a comment would then swallow those after it.
        if comment := re.match(r"""(?:'[^']*'|"[^"]*"|[^'"#])*#""", self.text):
            place = self._node.locate(self._indent + comment.end() - 1)
            raise SpecError("an expression cannot hold a '#' comment; move it above the key", place)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self._disguised, mode="eval").body
        except SyntaxError as error:
            offset = self._indent + max((error.offset or len(self.text)) - 1, 0)
            hint = "; '==' compares" if self.text.count("=") == 1 else ""
            hint = f"; {PICK_HINT}" if "pick(" in self.text else hint
            raise SpecError(f"cannot read the expression: {error.msg}{hint}", self._node.locate(offset)) from None
        except (ValueError, MemoryError, RecursionError):
            raise self._node.error("cannot read the expression: it is too involved, or not plain text") from None
        level: list[ast.AST] = [tree]
        for _ in range(limits.EXPRESSION_DEPTH):
            level = [child for part in level for child in ast.iter_child_nodes(part)]
        if level:
            raise self._node.error(f"the expression is nested more than {limits.EXPRESSION_DEPTH} deep")
        return self._with_previous(tree)

    def _locate(self, tree: ast.expr | ast.keyword) -> Location:
        return self._node.locate(self._indent + len(self._disguised.encode()[: tree.col_offset].decode()))

    def _error(self, tree: ast.expr | ast.keyword, message: str) -> SpecError:
        return SpecError(message, self._locate(tree))

    def _source(self, tree: ast.expr) -> str:
        return aggregates.filled(self._written(tree), self._numbers)

    def _written(self, tree: ast.expr) -> str:
        return self._disguised.encode()[tree.col_offset : tree.end_col_offset].decode()

    def _refuse_decimal_commas(self, items: list[ast.expr], counts: Container[int]) -> None:
        """As in `truncnormal(0,5, 0,1)`, which is also right with two arguments, and is spaced as if it had two."""
        if not self._tight_commas:
            return
        text = self._disguised.encode()
        spaced = any(b" " in text[a.end_col_offset : b.col_offset] for a, b in itertools.pairwise(items))
        tight = [item for item in items[:-1] if item.end_col_offset in self._tight_commas]
        if tight and spaced and len(items) - len(tight) in counts:
            raise self._error(
                tight[0],
                f"{quoted(self._tight_commas[tight[0].end_col_offset])} could be one number or two: decimals take a"
                " point, not a comma, and a comma between values takes a space after it",
            )

    @cached_property
    def _tight_commas(self) -> dict[int | None, str]:
        """Each `0,5` by the place of its comma; none if the text shows that its writer uses decimal points."""
        pairs = () if re.search(r"\d\.|\.\d", self.text) else re.finditer(rb"\b(\d+),\d+\b", self._disguised.encode())
        return {pair.end(1): pair[0].decode() for pair in pairs}

    def _with_previous(self, tree: ast.expr) -> ast.expr:
        return _rewritten(tree, self._previous) if "prev" in self.text else tree

    def _previous(self, part: ast.AST) -> ast.AST:
        """The previous frame's value of x is one more variable, which is named prev(x)."""
        match part:
            case ast.Call(ast.Name("prev"), [ast.Name(name)], []) if aggregates.has_index(name):
                pass  # Its turn comes when the repeat is written out.
            case ast.Call(ast.Name("prev"), [ast.Name(name)], []) if previous(name) in self._names:
                return ast.copy_location(ast.Name(previous(name), ast.Load()), part)
            case ast.Call(ast.Name("prev"), [ast.Name(name) as inner], []) if name not in self._names:
                raise self._error(inner, unknown("name", name, self._names))
            case ast.Call(ast.Name("prev")):
                raise self._error(part, "prev takes the name of a variable, and belongs in a variable's 'next'")
        return part
