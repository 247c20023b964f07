"""Arithmetic over a point's values, for `expr` and `require`.

Python parses the text, and this module walks the tree itself: nothing is ever given to eval. There
are no loops, and no number may outgrow a float, so the work is bounded by the text's length.
"""

import ast
import math
import operator
import statistics
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import did_you_mean, listing

_MAX_DEPTH = 50
_LARGEST = 1e300
_WORDS = {"true": True, "false": False, "null": None}

Compute = Callable[[Mapping[str, Any]], Any]


def _power(base: float, exponent: float) -> float:
    # This overflows at once, where an integer power could compute for a very long time.
    rough = math.pow(base, exponent)
    return base**exponent if exponent >= 0 else rough


_ARITHMETIC: Mapping[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: Mapping[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "int": int,
    "float": float,
    "round": lambda number, *digits: round(float(number), *digits),
    **{name: getattr(math, name) for name in ("floor", "ceil", "sqrt", "exp", "log", "log2")},
    "log10": math.log10,
    "probit": statistics.NormalDist().inv_cdf,
}


class UndefinedError(Exception):
    """The expression has no value at this point, as after a division by zero."""


@dataclass(frozen=True)
class Expression:
    text: str
    names: frozenset[str]
    """The parameters that it reads."""
    is_condition: bool
    _compute: Compute = field(compare=False, repr=False)

    def value(self, params: Mapping[str, Any]) -> Any:
        try:
            result = self._compute(params)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise UndefinedError(f"{self.text} has no value: {error}") from None
        # 15 digits keep 0.003 / 10 at 0.0003.
        return float(f"{result:.15g}") if isinstance(result, float) else result


def parse(text: str, known: Iterable[str]) -> Expression:
    """Return the expression, or raise InputError. It may write batch-size as batch_size."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(" ".join(text.splitlines()).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"{text!r} is not an expression. Write one such as lr / 10, or a == 1 or b < 2."
        ) from None
    compiler = _Compiler(list(known))
    compute = compiler.compile(tree, 0)
    negated = isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not)
    is_condition = negated or isinstance(tree, ast.Compare | ast.BoolOp | ast.IfExp)
    return Expression(text, frozenset(compiler.used), is_condition, compute)


def _on_numbers(function: Callable[..., Any], parts: list[Compute]) -> Compute:
    def compute(params: Mapping[str, Any]) -> Any:
        numbers = [part(params) for part in parts]
        for number in numbers:
            if not isinstance(number, int | float):
                raise TypeError(f"{number!r} is not a number")
        result = function(*numbers)
        if not abs(result) <= _LARGEST:
            raise OverflowError("the result is too large")
        return result

    return compute


class _Compiler:
    def __init__(self, known: list[str]) -> None:
        self._known = {name.replace("-", "_").replace("/", "_"): name for name in known}
        self._known |= {name: name for name in known if name in self._known}
        self.used: set[str] = set()

    def compile(self, node: ast.expr, depth: int) -> Compute:
        if depth > _MAX_DEPTH:
            raise InputError(f"is nested more than {_MAX_DEPTH} deep. Split it.")

        def each(*nodes: ast.expr) -> list[Compute]:
            return [self.compile(one, depth + 1) for one in nodes]

        match node:
            case ast.Constant(value) if value is None or isinstance(value, int | float | str):
                return lambda params: value
            case ast.Name() | ast.Attribute():
                return self._name(ast.unparse(node))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _on_numbers(_ARITHMETIC[type(op)], each(left, right))
            case ast.UnaryOp(ast.Not(), operand):
                (inner,) = each(operand)
                return lambda params: not inner(params)
            case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
                return _on_numbers(_ARITHMETIC[type(sign)], each(operand))
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                return _on_numbers(_FUNCTIONS[name], each(*arguments))
            case ast.BoolOp(joint, values):
                parts, join = each(*values), all if isinstance(joint, ast.And) else any
                return lambda params: join(part(params) for part in parts)
            case ast.IfExp(test, body, otherwise):
                holds, first, second = each(test, body, otherwise)
                return lambda params: (first if holds(params) else second)(params)
            case ast.Compare(
                left, [ast.In() | ast.NotIn() as kind], [ast.List(items) | ast.Tuple(items)]
            ):
                item, *listed = each(left, *items)
                wanted = isinstance(kind, ast.In)
                return lambda params: (item(params) in [one(params) for one in listed]) == wanted
            case ast.Compare(left, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
                sides, tests = each(left, *rest), [_COMPARISONS[type(op)] for op in ops]

                def compare(params: Mapping[str, Any]) -> bool:
                    found = [side(params) for side in sides]
                    return all(test(*found[at : at + 2]) for at, test in enumerate(tests))

                return compare
        raise InputError(
            f"{ast.unparse(node)} is not allowed. Use + - * / // % **, comparisons, and, or, not, "
            f"if-else, and {listing(_FUNCTIONS)}."
        )

    def _name(self, written: str) -> Compute:
        if written in self._known:
            name = self._known[written]
            self.used.add(name)
            return lambda params: params[name]
        if written in _WORDS:
            return lambda params: _WORDS[written]
        raise InputError(
            f"{written} is not a parameter, and text needs quotes."
            + did_you_mean(written, self._known)
        )
