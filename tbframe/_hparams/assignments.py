"""Settings written as Python assignments, as MMEngine logs its config. Nothing is run."""

import ast
import warnings
from typing import Any

from tbframe._hparams.values import Values, flatten


def parse_assignments(text: str) -> Values:
    """Text that is not Python holds none. An expression that is no literal stays text."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Of a backslash in a path, say.
            lines = [line for line in ast.parse(text).body if isinstance(line, ast.Assign)]
        return flatten({ast.unparse(line.targets[0]): _value(line.value) for line in lines})
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            return {each.arg: _value(each.value) for each in keywords if each.arg}
        case ast.Dict(keys=keys, values=values):
            return {str(_value(k)): _value(v) for k, v in zip(keys, values, strict=True) if k}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(each) for each in items]
        case ast.Constant(value=str() | int() | float() | None):
            return node.value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    return ast.unparse(node)
