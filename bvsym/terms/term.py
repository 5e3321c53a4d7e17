"""The immutable, interned node type of terms. Construct terms with `build`."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from weakref import WeakValueDictionary

from bvsym.terms.operators import BINDERS, Op
from bvsym.terms.shapes import SCALAR, Shape, Size

__all__ = ["BINDERS", "Kind", "Op", "Symbol", "Term"]


class Kind(Enum):
    __hash__ = object.__hash__  # as for Op

    REAL = auto()
    NATURAL = auto()  # a positive integer, such as a size
    INTEGER = auto()  # any integer, such as an index
    OBJECT = auto()  # untyped: usable only as an argument or a conditioning variable


@dataclass(frozen=True)
class Symbol:
    """A variable, an indexed family or an arbitrary function.

    `name` is LaTeX in which #1, #2, ... stand for the arguments: `y_{#1}`, `g^{(#1)}(#2)`.
    A family has one `(first, last)` pair of sizes in `domain` for each index, and a function has none.
    A symbol that is not `random` is a fixed function of its arguments, whatever they are.
    `is_bound` marks the variable of an opaque binder, such as a constrained supremum.
    """

    name: str
    shape: Shape = SCALAR
    kind: Kind = Kind.REAL
    random: bool = False
    domain: tuple[tuple[Size, Size], ...] = ()
    is_bound: bool = False

    def __hash__(self) -> int:
        return hash(self.name)


_interned: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()


class Term:
    """A node. `free` holds its free symbols, and `random` is whether its value may depend on the outcome."""

    __slots__ = ("__weakref__", "args", "data", "free", "op", "random", "shape")
    op: Op
    args: tuple[Term, ...]
    data: Any
    shape: Shape
    free: frozenset[Symbol]
    random: bool

    def __new__(cls, op: Op, args: tuple[Term, ...], data: Any, shape: Shape) -> Term:
        key = (op, args, data, shape)
        term = _interned.get(key)
        if term is None:
            term = _interned[key] = object.__new__(cls)
            term.op, term.args, term.data, term.shape = key
            term.free = term._find_free()
            term.random = (op is Op.SYMBOL and data.random) or any(part.random for part in term.random_inputs)
        return term

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.op, self.args, self.data, self.shape)

    def __repr__(self) -> str:
        data = self.data.name if self.op is Op.SYMBOL else self.data
        parts = ([] if data is None else [str(data)]) + [repr(arg) for arg in self.args]
        return f"{self.op.name.lower()}({', '.join(parts)})"

    def _find_free(self) -> frozenset[Symbol]:
        if self.op is Op.NAMED:
            return self.args[0].free
        if self.op in BINDERS:
            body, variable, *rest = self.args
            return (body.free - {variable.data}).union(*(arg.free for arg in rest))
        own = frozenset([self.data] if self.op is Op.SYMBOL else [])
        return own.union(*(arg.free for arg in self.args))

    @property
    def given(self) -> tuple[Term, ...]:
        """The conditioning terms of an expectation or a covariance."""
        return self.args[1 if self.op is Op.EXPECTATION else 2 :]

    @property
    def random_inputs(self) -> tuple[Term, ...]:
        """The arguments through which the value can depend on the outcome."""
        if self.op is Op.NAMED:
            return self.args[:1]
        if self.op in (Op.EXPECTATION, Op.COVARIANCE):
            return tuple(part for part in self.given if part.op is not Op.EVENT)
        return self.args

    @property
    def scalar(self) -> bool:
        return self.shape == SCALAR

    @property
    def unwrapped(self) -> Term:
        """The term without its outer `NAMED` nodes."""
        return self.args[0].unwrapped if self.op is Op.NAMED else self

    def walk(self) -> Iterator[Term]:
        """Yield each distinct subterm once, in post-order."""
        seen: set[Term] = set()

        def visit(term: Term) -> Iterator[Term]:
            seen.add(term)
            for arg in term.args[:1] if term.op is Op.NAMED else term.args:
                if arg not in seen:
                    yield from visit(arg)
            yield term

        return visit(self)
