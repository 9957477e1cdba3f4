"""From the text of an expression to a checked term. Python's parser reads it; only what is listed here gets through.

An expression gives a number, a truth value (which may count as 1 or 0), or a label of a known set. A label is written
in quotes, or bare where no variable has its name.
"""

import ast
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ..errors import Location, SpecError, listing, quoted, unknown
from . import aggregates, limits
from .aggregates import AGGREGATES
from .cycles import on_cycle
from .distributions import DISTRIBUTIONS, FAR
from .domains import Domain, labelled
from .nodes import Node
from .operations import FUNCTIONS, MEMBER, Expression, Term
from .syntax import PICK_HINT, Steps, Syntax, place_in_lines

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.GtE: ">=", ast.Gt: ">"}


def constant(value: float) -> Term:
    return Term("constant", leaf=float(value))


def relabelled(name: str, source: Domain, target: Domain, location: Location) -> Term:
    """A labelled variable, as positions among other labels of the same text."""
    positions = []
    for label in source.labels:
        if (position := target.find(label)) is None:
            raise SpecError(target.not_found(label), location)
        positions.append(constant(position))
    return Term("pick", (Term("variable", leaf=name), *positions))


class Parser(Syntax):
    """Reads one scalar of a spec as an expression over the given variables."""

    def __init__(
        self,
        node: Node,
        variables: Mapping[str, Domain],
        period: float | None = None,
        steps: Steps | None = None,
        may_pick: bool = False,
    ) -> None:
        super().__init__(node, variables, steps)
        self._period = period  # Of the result.
        self._variables = variables
        self._may_pick = may_pick  # Whether a pick may stand for a label, as in a renderer's input.
        self._parameters = node.constants.values if node.constants else {}
        self.names_parameter = False  # So far.
        self.mentions: dict[str, Location] = {}  # The variables read so far, each at its first use.

    def value(self, domain: Domain) -> Expression:
        """Read the whole text as a number or one of the domain's labels."""
        if not domain.labels:
            return self._expression(self._number, self._tree, is_position=True)
        is_name = self.text in self._variables or (self.text in self._lets and self._labels_in(self._tree))
        if not is_name and (position := domain.find(self.text)) is not None:
            return Expression(constant(position), self._node.location)
        return self._expression(partial(self._label, domain), self._tree)

    def number(self) -> float:
        """Read the whole text as a number, where no variable may be read."""
        return float(self._expression(self._number, self._tree).term.leaf)

    def predicate(self) -> Expression:
        return self._expression(self._truth, self._tree)

    def check(self) -> None:
        """Read the whole text as whatever it gives: a number, a condition, or a label."""
        tree, labels = self._tree, self._labels_in(self._tree)
        if isinstance(tree, ast.Name) and all(own.find(tree.id) is None for own in self._variables.values()):
            labels = labels if tree.id in self._variables else ()  # Alone, an unknown name is more likely misspelt.
        if labels:
            self._label(labelled(labels), tree)
        else:
            self._number(tree)

    def labels(self) -> tuple[str, ...]:
        """The labels that the whole text can give; none if it is a number."""
        return self._labels_in(self._tree)

    def draw(self) -> tuple[str, tuple[Expression, ...]] | None:
        """The distribution and its parameters, if the whole text is one draw."""
        match self._tree:
            case ast.Call(ast.Name(name), arguments, keywords) as call if name in DISTRIBUTIONS:
                if keywords or len(arguments) not in DISTRIBUTIONS[name].counts:
                    hint = " (decimals take a point, not a comma)" if re.search(r"\d,\d", self.text) else ""
                    raise self._error(call, f"write this draw as {DISTRIBUTIONS[name].usage}, without keywords{hint}")
                self._refuse_decimal_commas(call, arguments, DISTRIBUTIONS[name].counts)
                return name, tuple(
                    self._expression(
                        self._end if name == "truncnormal" and at >= 2 else self._number,
                        argument,
                        is_position=at in DISTRIBUTIONS[name].positions,
                    )
                    for at, argument in enumerate(arguments)
                )
        return None

    def _end(self, tree: ast.expr) -> Term:
        term = self._number(tree)
        is_infinite = not term.variables() and math.isinf(value := float(term.folded().leaf))
        return constant(math.copysign(FAR, value)) if is_infinite else term

    def _expression(self, read: Callable[[ast.expr], Term], tree: ast.expr, is_position: bool = False) -> Expression:
        with np.errstate(all="ignore"):
            term = read(tree)
            if self._period and "lerp" in self.whole_text:
                term = on_cycle(term, self._period, is_position, self._locate(tree))
            term = term.folded()
        if term.operation == "constant" and not math.isfinite(float(term.leaf)):
            raise self._error(tree, "the result is not a finite number in any row")
        return Expression(term, self._locate(tree))

    def _domain(self, tree: ast.expr) -> Domain | None:
        return self._variables.get(tree.id) if isinstance(tree, ast.Name) else None

    def _variable(self, tree: ast.Name) -> Term:
        if tree.id not in self._variables:
            if tree.lineno and not self._variables:
                raise self._error(tree, f"expected a constant, but this let reads {quoted(tree.id)}")
            raise self._unknown(tree, [*self._variables, *self._parameters])
        if tree.id not in self.mentions:
            self.mentions[tree.id] = self._locate(tree)
        return Term("variable", leaf=tree.id)

    def _number(self, tree: ast.expr) -> Term:
        self._count(1)
        match tree:
            case ast.Constant(int() | float() as value):
                if abs(value) > 1e308:
                    raise self._error(tree, "this number is too large")
                return constant(value)
            case ast.Constant(str(text)):
                raise self._error(tree, f"expected a number, not the text {quoted(text)}")
            case ast.Name("pi"):
                return constant(math.pi)
            case ast.Name(name) if name in self._parameters:
                self.names_parameter = True
                return constant(self._parameters[name])
            case ast.Name("inf") if "inf" not in self._variables:
                return constant(math.inf)
            case ast.Name(name):
                if (domain := self._domain(tree)) and domain.labels:
                    example = f"{name} == {domain.labels[0]!r}"
                    raise self._error(tree, f"{name!r} has labels, not numbers; use pick({name}, ...) or {example}")
                return self._variable(tree)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return Term("-" if isinstance(sign, ast.USub) else "+", (constant(0), self._number(operand)))
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return Term(_ARITHMETIC[type(operator)], (self._number(left), self._number(right)))
            case ast.BinOp(op=ast.BitXor() | ast.BitAnd() | ast.BitOr()):
                raise self._error(tree, "'^', '&' and '|' are not allowed; write '**', 'and' and 'or'")
            case ast.Tuple():
                raise self._error(tree, "expected one value, not several (decimals take a point, not a comma)")
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("any" | "all")):
                return self._truth(tree)
            case ast.Call(ast.Name("sum")):
                return self._aggregate("sum", self._number, tree)
            case ast.Call(ast.Name(name), arguments, keywords) if name in FUNCTIONS:
                _, least, most = FUNCTIONS[name]
                if keywords or not least <= len(arguments) <= (most or len(arguments)):
                    count = f"{least} argument{'s' if least > 1 else ''}{'' if most else ' or more'}"
                    raise self._error(tree, f"{name} takes {count}, without keywords")
                self._refuse_decimal_commas(tree, arguments, range(least, most or len(arguments)))
                if name == "mlp":
                    self._count(limits.NETWORK_STEPS)
                    self._whole_number(arguments[0], "mlp's seed", 2**32 - 1)
                return Term(name, tuple(map(self._number, arguments)))
        return self._choice(self._number, tree, "a number")

    def _whole_number(self, tree: ast.expr, what: str, most: int) -> int:
        term = self._number(tree).folded()
        if term.operation != "constant" or not (0 <= float(term.leaf) <= most and float(term.leaf).is_integer()):
            raise self._error(tree, f"{what} must be a whole number from 0 to {most:,}, the same in every row")
        return int(term.leaf)

    def _aggregate(self, name: str, read: Callable[[ast.expr], Term], call: ast.Call) -> Term:
        operation, empty = AGGREGATES[name]
        usage, numbers = self._error(call, f"write {aggregates.USAGE.format(name)}"), self._lines[call.lineno].numbers

        def for_numbers(tree: ast.expr) -> ast.expr:
            self._count(1 + len(self._written(tree)) // 32)
            return self._resolved(aggregates.copy_for(tree, numbers))

        def joined(body: ast.expr, repeats: list[ast.comprehension]) -> Term:
            if not repeats:
                return read(for_numbers(body))
            if not (span := aggregates.span_of(repeats[0])):
                raise usage
            terms = []
            for number in self._span(repeats[0].target, *map(for_numbers, span[1:])):
                numbers[span[0]] = number
                term = joined(body, repeats[1:])
                for condition in repeats[0].ifs:
                    term = Term("if", (self._truth(for_numbers(condition)), term, constant(empty)))
                terms.append(term)
            numbers.pop(span[0], None)
            return Term(operation, tuple(terms)) if terms else constant(empty)

        match call:
            case ast.Call(_, [ast.GeneratorExp(body, repeats)], []) if len(repeats) <= limits.NESTING:
                return joined(body, repeats)
        raise usage

    def _span(self, index: ast.expr, first: ast.expr, last: ast.expr) -> range:
        """The numbers of a repeat. There may be none, as in `<i> + 1..10`, unless its ends are plain numbers."""
        name, taken = self._written(index), (self._variables, self._parameters, self._lets)
        if name in ("pi", *self._lines[index.lineno].numbers) or any(name in names for names in taken):
            raise self._error(index, f"{quoted(name)} is in use already, so this repeat cannot count with it")
        start, end = (self._whole_number(tree, "a repeat's end", 10**9) for tree in (first, last))
        is_plain = all(self._written(tree).isdecimal() for tree in (first, last))
        if end - start >= limits.REPEAT or (is_plain and end < start):
            raise self._error(first, f"a repeat counts upwards, through at most {limits.REPEAT} numbers")
        return range(start, end + 1)

    def _truth(self, tree: ast.expr) -> Term:
        match tree:
            case ast.Constant(bool(value)):
                return constant(value)
            case ast.UnaryOp(ast.Not(), operand):
                return Term("not", (self._truth(operand),))
            case ast.BoolOp(operator, operands):
                return Term("and" if isinstance(operator, ast.And) else "or", tuple(map(self._truth, operands)))
            case ast.Compare(first, operators, others):
                return Term("and", tuple(map(self._comparison, [first, *others], operators, others)))
            case ast.Call(ast.Name("any" | "all" as name)):
                return self._aggregate(name, self._truth, tree)
            case ast.Name(name) if name not in self._parameters:
                self._variable(tree)
        return self._choice(self._truth, tree, "a condition, such as a comparison")

    def _label(self, domain: Domain, tree: ast.expr) -> Term:
        self._count(1)
        match tree:
            case ast.Name(name) if self._may_pick and (own := self._domain(tree)) and own.picks:
                if (position := domain.find(own.picks)) is None:
                    raise self._error(tree, f"{name!r} picks from {own.picks!r}, which this input cannot show")
                names = [
                    ast.copy_location(ast.Name(str(each)), tree)
                    for each in (name, own.among)
                    if each in self._variables
                ]
                return Term(MEMBER, (constant(position), *map(self._variable, names)))
            case ast.Name(name) if name in self._variables:
                if not self._variables[name].labels:
                    raise self._error(tree, f"expected a label ({listing(domain.labels)}), but {name!r} is a number")
                variable = self._variable(tree)
                if self._variables[name] is domain:
                    return variable
                self._count(len(self._variables[name].labels))
                return relabelled(name, self._variables[name], domain, self._locate(tree))
            case ast.Name() | ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
                is_text = isinstance(tree, ast.Constant) and isinstance(tree.value, str)
                text = ast.literal_eval(tree) if is_text else self._source(tree)
                if (position := domain.find(text)) is not None:
                    if not aggregates.has_index(self._written(tree)):
                        self._labels[place_in_lines(tree)] = text
                    return constant(position)
                if isinstance(tree, ast.Name):
                    raise self._unknown(tree, [*domain.labels, *self._variables])
                raise self._error(tree, domain.not_found(text))
        return self._choice(partial(self._label, domain), tree, f"a label ({listing(domain.labels)})")

    def _labels_in(self, tree: ast.expr) -> tuple[str, ...]:
        """The labels that a part can give; none if it is a number. A name that nothing declares counts as a label."""
        match tree:
            case ast.Name(name) if name in self._variables:
                return self._variables[name].labels
            case ast.Name(label) if label not in ("pi", "inf", *self._parameters):
                return (label,)
            case ast.Constant(str(label)):
                return (label,)
            case ast.IfExp(_, if_true, if_false):
                branches = [self._labels_in(if_true), self._labels_in(if_false)]
            case ast.Call(ast.Name("pick"), _, keywords):
                branches = [self._labels_in(keyword.value) for keyword in keywords]
            case _:
                return ()
        return tuple(dict.fromkeys(label for labels in branches for label in labels)) if all(branches) else ()

    def _choice(self, read: Callable[[ast.expr], Term], tree: ast.expr, expected: str) -> Term:
        """Read the forms that give whatever their branches give; anything else is an error."""
        match tree:
            case ast.IfExp(condition, if_true, if_false):
                return Term("if", (self._truth(condition), read(if_true), read(if_false)))
            case ast.Call(ast.Name("pick")):
                return self._pick(read, tree)
            case ast.Call(ast.Name(name)) if name in DISTRIBUTIONS:
                raise self._error(tree, f"{name}(...) is a draw, which can only be the whole of a variable's 'is'")
            case ast.Call(ast.Name(name)) if name not in FUNCTIONS and name not in AGGREGATES:
                raise self._error(tree, unknown("function", name, [*FUNCTIONS, "pick", *AGGREGATES, *DISTRIBUTIONS]))
        raise self._error(tree, f"expected {expected}, not {quoted(self._source(tree))}")

    def _pick(self, read: Callable[[ast.expr], Term], call: ast.Call) -> Term:
        usage = "write pick(variable, label=value, ...), with a variable that has labels"
        if len(call.args) != 1 or not isinstance(subject := call.args[0], ast.Name):
            raise self._error(call, usage)
        variable = self._variable(subject)
        # Python's parser normalises keywords.
        labels = [unicodedata.normalize("NFKC", label) for label in self._variables[subject.id].labels]
        if not labels:
            raise self._error(subject, usage)
        options = {}
        for keyword in call.keywords:
            if keyword.arg not in labels:
                raise self._error(keyword, unknown("label", keyword.arg or "**", labels))
            if keyword.arg in options:
                raise self._error(keyword, f"the label {keyword.arg!r} appears twice")
            options[keyword.arg] = read(keyword.value)
        if missing := [label for label in labels if label not in options]:
            hint = "" if all(map(str.isidentifier, missing)) else f"; {PICK_HINT}"
            raise self._error(call, f"pick has no value for {listing(missing)}{hint}")
        return Term("pick", (variable, *(options[label] for label in labels)))

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Term:
        if isinstance(operator, ast.In | ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple | ast.Set) or not right.elts:
                raise self._error(right, "'in' takes a list of values, as in shape in ['cube', 'sphere']")
            self._refuse_decimal_commas(right, right.elts, range(len(right.elts)))
            found = Term("or", tuple(self._comparison(left, ast.Eq(), item) for item in right.elts))
            return found if isinstance(operator, ast.In) else Term("not", (found,))
        if type(operator) not in _COMPARISONS:
            raise self._error(right, "compare with '==' and '!=', not with 'is'")
        symbol = _COMPARISONS[type(operator)]
        if not self._domain(left) and isinstance(right, ast.Constant) and isinstance(left, ast.Name):
            self._number(left)  # A misspelt variable is the mistake, rather than the label beside it.
        sides = [domain for side in (left, right) if (domain := self._domain(side)) and domain.labels]
        if not sides and symbol in ("==", "!="):  # A choice among labels, which is often a let.
            choices = [side for side in (left, right) if isinstance(side, ast.IfExp | ast.Call)]
            sides = [labelled(labels) for labels in map(self._labels_in, choices) if labels]
        if sides:
            if symbol not in ("==", "!="):
                raise self._error(left, "labels have no order; compare them with '==', '!=' or 'in'")
            either = sides[0]
            if sides[-1] is not either:
                either = labelled(tuple(dict.fromkeys(either.labels + sides[-1].labels)))
            return Term(symbol, (self._label(either, left), self._label(either, right)))
        return Term(symbol, (self._operand(left, symbol, right), self._operand(right, symbol, left)))

    def _operand(self, tree: ast.expr, symbol: str, other: ast.expr) -> Term:
        """Read one side of a comparison. Beside levels, a constant stands for the level that it names."""
        term, domain = self._number(tree), self._domain(other)
        if term.variables() or domain is None or not domain.levels:
            return term
        value = float(self._expression(lambda _: term, tree).term.leaf)
        if (position := domain.find(value)) is not None:
            return constant(domain.levels[position])
        if symbol in ("==", "!="):
            raise self._error(tree, domain.not_found(value))
        return term
