"""Descriptions of the inferred types of undeclared symbols, as text and as declarations."""

from collections.abc import Iterable

from bvsym.elaboration.inference.type_inference import TypeInference
from bvsym.elaboration.steps import Assumption
from bvsym.elaboration.symbols.names import Name
from bvsym.syntax import to_latex
from bvsym.terms.shapes import ONE, SCALAR, Shape
from bvsym.terms.term import Kind, Symbol, Term


def find_undeclared_symbols(inference: TypeInference, terms: Iterable[Term]) -> dict[Symbol, Name]:
    """Return the undeclared real symbols of `terms`, with their names."""
    free = frozenset().union(*(term.free for term in terms))
    undeclared = {s: name for s, name in inference.names.items() if s in free and s.kind is Kind.REAL}
    return dict(sorted(undeclared.items(), key=lambda pair: pair[1]))


def describe_types(
    inference: TypeInference, terms: Iterable[Term], general: TypeInference | None
) -> tuple[list[Assumption], list[Assumption]]:
    """Return the inferred types and the default assumptions, which are those that `general` does not need."""
    general_shapes = {name: symbol.shape for symbol, name in general.names.items()} if general else {}
    general_scalars = general.forced_scalars if general else frozenset()
    inferred, assumptions = list[Assumption](), list[Assumption]()
    for symbol, name in find_undeclared_symbols(inference, terms).items():
        description, shape = inference.described.get(name), symbol.shape
        declaration = format_declaration(inference, name, symbol)
        if description is None or description.shape is None:
            if shape == SCALAR:
                is_forced = (
                    name.is_word or name.without_call in inference.usage.numbers or name in inference.demoted
                )
                is_certain = is_forced or (general_shapes.get(name) == SCALAR and name not in general_scalars)
            else:
                is_certain = shape.columns != ONE or general_shapes.get(name, shape).columns == ONE
            (inferred if is_certain else assumptions).append(
                Assumption(f"{name} is {_describe_shape(shape)}", declaration)
            )
        if description is None or description.random is None:
            if symbol.random:
                inferred.append(Assumption(f"{name} may be random", declaration))
            elif name in inference.assumed_nonrandom:
                assumptions.append(Assumption(f"{name} is not random", declaration))
    return inferred, assumptions


def _describe_shape(shape: Shape) -> str:
    if shape == SCALAR:
        return "a scalar"
    return "a column vector" if shape.columns == ONE else f"a matrix, {shape}"


def format_space(shape: Shape) -> str:
    rows, columns = (f"({size})" if " " in str(size) and shape.columns != ONE else size for size in shape)
    power = (
        ""
        if shape == SCALAR
        else rf"^{{{rows}}}"
        if shape.columns == ONE
        else rf"^{{{rows} \times {columns}}}"
    )
    return rf"\mathbb{{R}}{power}"


def format_declaration(inference: TypeInference, name: Name, symbol: Symbol) -> str:
    text = rf"let {name} \in {format_space(symbol.shape)}"
    usages = (inference.usage, *inference.enclosing.nearest_first)
    span = next(
        (usage.ranges[name.without_call] for usage in usages if name.without_call in usage.ranges), None
    )
    if span and span.start and span.stop:
        text += rf" for i = {to_latex(span.start)}, \ldots, {to_latex(span.stop)}"
    return text + ": random" * symbol.random
