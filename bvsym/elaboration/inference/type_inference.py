"""Inference of the shape and randomness of undeclared symbols from usage and naming conventions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from bvsym.elaboration.inference.size_unification import SizeUnifier, list_size_variables
from bvsym.elaboration.symbols.names import Name, iter_letters
from bvsym.elaboration.symbols.symbol_table import Variable
from bvsym.elaboration.symbols.usage import Usage
from bvsym.syntax import to_latex
from bvsym.syntax.tree import Node
from bvsym.terms.shapes import ONE, SCALAR, Shape
from bvsym.terms.term import Kind, Symbol, Term

_SCALAR_LETTERS = frozenset({"n", "N", "k", "K", r"\lambda", r"\sigma", r"\rho", r"\tau"})
_MATRIX_LETTERS = frozenset("ABCMPQ")
_RANDOM_LETTERS = frozenset({r"\epsilon", "y", "z", "Y", "Z"})


class ShapeClass(Enum):
    SCALAR = auto()
    ARRAY = auto()  # must not turn out to be a scalar
    LIKELY_ARRAY = auto()
    LIKELY_SCALAR = auto()  # an array only if its neighbours make it one


@dataclass(frozen=True)
class EnclosingUsage:
    """The usage of names in the section and the document that contain a step."""

    section: Usage = field(default_factory=Usage)
    document: Usage = field(default_factory=Usage)

    @property
    def nearest_first(self) -> tuple[Usage, Usage]:
        return self.section, self.document


class TypeInference:
    """Infers the types of the undeclared symbols of one step.

    If `scalars` is given, the interpretation is the general one: every other symbol is a matrix and may be
    random.
    """

    def __init__(
        self,
        usage: Usage,
        enclosing: EnclosingUsage,
        sizes: SizeUnifier,
        scalars: Iterable[Name] | None = None,
    ) -> None:
        self.usage, self.enclosing, self._sizes = usage, enclosing, sizes
        self.is_general = scalars is not None
        self.forced_scalars = frozenset(scalars or ())
        self._shape_classes = dict.fromkeys(self.forced_scalars, ShapeClass.SCALAR)
        self._random_names: set[Name] = set()
        self.names: dict[Symbol, Name] = {}
        self.described: dict[Name, Variable] = {}
        self.dependencies: dict[Name, tuple[Node, ...]] = {}
        self.assumed_nonrandom: set[Name] = set()
        self.demoted: set[Name] = set()
        self.revised = False
        self.primes_transpose = any("primes" in u.features for u in (usage, *enclosing.nearest_first))
        self.has_arrays = bool(usage.arrays or "matrix" in usage.features) or any(
            self.is_array(name) for name in usage.names
        )

    def begin_pass(self) -> None:
        self.names.clear()
        self.assumed_nonrandom.clear()
        self.revised = False

    def infer_symbol(self, name: Name, description: Variable | None = None) -> Symbol:
        if description:
            self.described[name] = description
        kind = description.kind if description else Kind.REAL
        if name in self.usage.sizes and not (description and description.shape not in (None, SCALAR)):
            kind = Kind.NATURAL
        elif name in self.usage.free_indices and kind is Kind.REAL:
            kind = Kind.INTEGER
        is_random_count = description.random if description else name in self.usage.randoms
        if kind is not Kind.REAL and is_random_count and name not in self.usage.free_indices:
            symbol = Symbol(name.template, kind=Kind.INTEGER, random=True)
        elif kind is Kind.REAL:
            shape = description.shape if description and description.shape else self._infer_shape(name)
            symbol = Symbol(
                name.template,
                shape,
                kind,
                self._is_random(name, shape),
                description.domain if description else (),
            )
        else:
            symbol = Symbol(name.template, kind=kind)
        self.names[symbol] = name
        return symbol

    def is_array(self, name: Name) -> bool:
        """Return whether the usage of the step, its section or its document shows `name` to be an array."""
        return self._find_shape_evidence(name.without_call) in (ShapeClass.ARRAY, ShapeClass.LIKELY_ARRAY)

    def _find_shape_evidence(self, name: Name) -> ShapeClass | None:
        for usage in (self.usage, *self.enclosing.nearest_first):
            if name in usage.arrays or (self.primes_transpose and name in usage.primed):
                return ShapeClass.ARRAY if usage is self.usage else ShapeClass.LIKELY_ARRAY
            if name in usage.numbers or name in usage.sizes:
                return ShapeClass.SCALAR
            if name.font == "bold" or (name in usage.inverted and name.letter not in _SCALAR_LETTERS):
                return ShapeClass.LIKELY_ARRAY
            if name in usage.scalars:
                return ShapeClass.SCALAR
        return ShapeClass.LIKELY_ARRAY if self._is_matrix_letter(name) else None

    def _is_matrix_letter(self, name: Name) -> bool:
        """Return whether `name` is conventionally a matrix: Sigma, or a capital among matrices."""
        if "#" in name.sub or name in self.usage.called or name.font not in ("", "upright"):
            return False
        if name.letter == r"\Sigma":
            return len(name.sub) < 2
        section = self.enclosing.section
        has_matrices = "matrix" in section.features or any(other.is_capital for other in section.arrays)
        return has_matrices and name.letter in _MATRIX_LETTERS and "chance" not in self.usage.features

    def _classify_shape(self, name: Name) -> ShapeClass:
        description = self.described.get(name)
        if (description and description.array) or (
            evidence := self._find_shape_evidence(name.without_call)
        ) is ShapeClass.ARRAY:
            return ShapeClass.ARRAY
        if self.is_general:
            return ShapeClass.LIKELY_ARRAY
        if evidence:
            return evidence
        is_coefficient = (name.letter in _SCALAR_LETTERS and not (description and description.random)) or (
            name.sub.isdigit() and not name.is_capital and not self._is_isolated_zero_subscript(name)
        )
        return ShapeClass.SCALAR if is_coefficient or not self.has_arrays else ShapeClass.LIKELY_SCALAR

    def _is_isolated_zero_subscript(self, name: Name) -> bool:
        """Return whether `name` is b_0 with no b_1 in the document, so a true value and not an intercept."""
        return name.sub == "0" and not any(
            other.letter == name.letter and other.sub == "1" for other in self.enclosing.document.names
        )

    def _infer_shape(self, name: Name) -> Shape:
        if name not in self._shape_classes:
            self._shape_classes[name] = self._classify_shape(name)
        if self._shape_classes[name] is ShapeClass.SCALAR:
            return SCALAR
        may_be_matrix = (
            self.is_general
            or name.is_capital
            or (name.is_word and self._shape_classes[name] is ShapeClass.LIKELY_SCALAR)
        )
        return Shape(
            self._sizes.get_size((name, 0)), self._sizes.get_size((name, 1)) if may_be_matrix else ONE
        )

    def _is_random(self, name: Name, shape: Shape) -> bool:
        description = self.described.get(name)
        if description and description.random is not None:
            return description.random
        if "chance" not in self.usage.features:
            return False
        if name in self._random_names or name in self.usage.averaged:
            return True
        if name.call and self._has_random_script(name):
            return False
        if name.root in self.usage.parameters and name.root not in self.usage.randoms and not name.is_capital:
            return False
        parameter = name.letter.startswith("\\") and not name.accents and name.letter not in _RANDOM_LETTERS
        usages = (
            self.usage,
            *(
                ()
                if parameter or not (name.is_capital or name.accents or name.letter in "xyzeu")
                else self.enclosing.nearest_first
            ),
        )
        unbarred = name.root._replace(accents=tuple(a for a in name.accents if a != "bar"))
        if any(root in usage.randoms for usage in usages for root in (name.root, unbarred)):
            return not (name.call and "bar" in name.accents)
        if name.root in self.usage.parameters:
            return False
        if "hat" in name.accents or "tilde" in name.accents:
            return True
        variable = name.letter in ("X", "U", "V", "W") and not self.is_array(name) and shape == SCALAR
        return not name.call and (name.letter in _RANDOM_LETTERS or variable)

    def _has_random_script(self, name: Name) -> bool:
        return "#" in name.sub + name.sup and any(x.root in self.usage.scripts for x in self.usage.averaged)

    def record_random_operands(self, *operands: Term) -> None:
        """Record the `operands` of an expectation, making at least one symbol of each random."""
        for operand in operands:
            nonrandom = [
                name
                for symbol in operand.free
                if (name := self.names.get(symbol)) and symbol.kind is Kind.REAL and not symbol.random
                if name not in self.described or self.described[name].random is None
            ]
            candidates = [name for name in nonrandom if name.root not in self.usage.parameters]
            if not any(symbol.random for symbol in operand.free):
                best_score = max(map(_score_randomness, candidates or nonrandom), default=0)
                self._mark_random(
                    name for name in candidates or nonrandom if _score_randomness(name) == best_score
                )
            if self.is_general:
                self._mark_random(candidates)
            self.assumed_nonrandom.update(candidates)

    def _mark_random(self, chosen: Iterable[Name]) -> None:
        before = len(self._random_names)
        self._random_names.update(chosen)
        self.revised |= len(self._random_names) > before

    def mark_index(self, letter: Name) -> None:
        """Mark the undeclared `letter` as an index, unless it is a size."""
        if letter not in self.usage.free_indices and letter not in self.usage.sizes:
            self.usage.free_indices.add(letter)
            self.revised = True

    def add_dependency(self, body: Term, variable: Node) -> bool:
        """Make the undeclared symbols of `body` functions of `variable`, and return whether there are any."""
        variable_name = next(iter_letters(variable), None)
        dependents = [self.names[s] for s in body.free if s in self.names and s.kind is Kind.REAL]
        if any(name.root == variable_name and not name.sub for name in dependents):
            raise ValueError(f"it is not clear whether `{to_latex(variable)}` is a part of {variable_name}")
        for name in dependents:
            if variable not in self.dependencies.get(name, ()):
                self.dependencies[name] = (*self.dependencies.get(name, ()), variable)
                self.revised = True
        return bool(dependents)

    def _get_array_shapes(self) -> dict[Name, Shape]:
        return {
            name: self._infer_shape(name)
            for name, shape_class in self._shape_classes.items()
            if shape_class is not ShapeClass.SCALAR
        }

    def find_collapsed_arrays(self) -> list[Name]:
        """Return the names that are used as arrays but whose inferred shape is 1 by 1."""
        return [
            name
            for name, shape in self._get_array_shapes().items()
            if shape == SCALAR and self._shape_classes[name] is ShapeClass.ARRAY
        ]

    def demote_to_scalars(self) -> bool:
        """Reclassify 1 by 1 symbols as scalars, so that they do not constrain adjacent sizes.

        Return whether any changed.
        """
        collapsed = [name for name, shape in self._get_array_shapes().items() if shape == SCALAR]
        for shape_class in () if self.is_general else (ShapeClass.LIKELY_SCALAR, ShapeClass.LIKELY_ARRAY):
            if chosen := [name for name in collapsed if self._shape_classes[name] is shape_class]:
                lowercase = [name for name in chosen if not name.is_capital]
                self._shape_classes.update(dict.fromkeys(lowercase or chosen, ShapeClass.SCALAR))
                self.demoted.update(lowercase or chosen)
                self._sizes.clear()
                return True
        return False

    def name_size_variables(self, anchored: Iterable[str]) -> dict[str, str]:
        """Return a display name for each size variable of an array or in `anchored`.

        The others default to 1.
        """
        shapes = dict(sorted(self._get_array_shapes().items()))
        retained = set(anchored)
        for _ in range(len(shapes)):
            for name, shape in shapes.items():
                tied = any(size != ONE and set(list_size_variables(size)) <= retained for size in shape)
                if self._shape_classes[name] is not ShapeClass.LIKELY_SCALAR or tied:
                    retained.update(list_size_variables(*shape))
        size_names: dict[str, str] = {}
        for name, shape in shapes.items():
            for letter, size in zip("np", shape, strict=True):
                for variable in retained.intersection(list_size_variables(size)):
                    size_names.setdefault(variable, f"{letter}_{{{name.without_call}}}")
        return size_names


def _score_randomness(name: Name) -> int:
    """Return how strongly `name` suggests a random variable, from 0 to 3."""
    if name.accents:
        return 3
    return 2 if name.is_capital or name.letter in ("x", "u", "e") else int(not name.letter.startswith("\\"))
