"""The state of elaborating one step, and the fixed-point loop that solves its sizes and types."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from bvsym.elaboration.expressions.coverage import find_dropped_leaf
from bvsym.elaboration.inference.size_unification import SizeUnifier, list_size_variables
from bvsym.elaboration.inference.type_inference import EnclosingUsage, TypeInference
from bvsym.elaboration.steps import Assumption
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Definition, SymbolTable
from bvsym.elaboration.symbols.usage import Usage
from bvsym.syntax import to_latex as node_to_latex
from bvsym.syntax.tree import Node
from bvsym.terms.claims import Claim, Range
from bvsym.terms.latex import to_latex
from bvsym.terms.shapes import ONE, SCALAR, ShapeError, Size
from bvsym.terms.term import Kind, Op, Symbol, Term

_MAX_PASSES = 40
_MAX_OPERAND_LENGTH = 60  # characters of LaTeX in a message


class ElaborationError(Exception):
    """`node` cannot be elaborated to a term."""

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message)
        self.node = node


@dataclass(frozen=True)
class Options:
    """The choices that distinguish the interpretations of a step. See `TypeInference` for `scalars`."""

    scalars: frozenset[Name] | None = None
    expand: bool = True  # use the definitions and shapes that the text gives
    merge_fonts: bool = False
    use_conventions: bool = False  # a bar is a mean, s_x^2 a sample variance, and so on
    observed: bool = False  # the y of a model y = X beta + epsilon is data, which a derivative holds fixed


class Alternative(Enum):
    """A second meaning of a notation, which applies if the shapes do not fit under the first."""

    BINOMIAL = "a column of two integers is a binomial coefficient"
    DIAGONAL_MATRIX = "diag of a matrix is a diagonal matrix"
    WIDE_DERIVATIVE = "the derivative applies to all the terms after it"
    BROADCAST = "a scalar that is added to a vector is added to each entry"


@dataclass
class PassRecord:
    """What one elaboration pass used. Dictionaries with None values are ordered sets."""

    definitions: dict[Definition, None] = field(default_factory=dict)
    assumptions: dict[Assumption, None] = field(default_factory=dict)
    inferred: dict[Assumption, None] = field(default_factory=dict)
    claims: dict[Claim, None] = field(default_factory=dict)  # implied by the notation itself
    sides: list[tuple[Node, Term]] = field(default_factory=list)  # of the relations, for the coverage check
    absorbed: set[Node] = field(default_factory=set)  # nodes that select a meaning and leave no term
    constant_variables: dict[Term, None] = field(
        default_factory=dict
    )  # the sides may differ by a constant in these
    entropy_variables: dict[Node, None] = field(default_factory=dict)
    constant_sizes: dict[int, Size] = field(default_factory=dict)  # the size of each I and 1, by node
    fixed_conditions: dict[tuple[Term, ...], frozenset[Node]] = field(default_factory=dict)  # by operands
    implicit_sources: dict[Symbol, set[Symbol]] = field(default_factory=dict)  # by dependent symbol
    is_inexact: bool = False  # the terms may not be what the author means, so cannot show an error
    has_conventional_symbol: bool = False  # such as \bar x


class _CacheEntry(NamedTuple):
    term: Term
    version: int  # of the sizes
    owner: object  # keeps alive an object whose id is in the key


class Context:
    """Elaborates syntax nodes to terms.

    `hints` maps the node ids of I and 1 to the sizes that the previous step of the chain gave them.
    """

    def __init__(
        self,
        rules: Mapping[type, Callable[[Context, Any], Term]],
        symbol_table: SymbolTable,
        usage: Usage,
        enclosing: EnclosingUsage,
        options: Options,
        hints: Mapping[int, Size],
    ) -> None:
        self._rules, self._hints = rules, hints
        self.symbol_table, self.usage, self.enclosing, self.options = symbol_table, usage, enclosing, options
        self.sizes = SizeUnifier()
        self.inference = TypeInference(usage, enclosing, self.sizes, options.scalars)
        self.bound: dict[Name, Term] = {}
        self.index_ranges: dict[Term, Range] = {}
        self.expanding: list[Definition] = []
        self._cache: dict[Hashable, _CacheEntry] = {}  # valid for one pass
        self._scope_key: tuple[tuple[Name, Term], ...] = ()
        self.record = PassRecord()
        self.density_supports: dict[Name, tuple[Term, Term]] = {}  # of the named densities in each variable
        self.withheld_sizes: set[Name] = (
            set()
        )  # defined by the text, and used as sizes without their definitions
        self._offered: dict[Alternative, None] = {}
        self._alternatives: set[Alternative] = set()
        self._size_findings: list[tuple[Assumption, bool]] = []

    def elaborate(self, node: Node) -> Term:
        """Elaborate `node` to a term of any kind, including a tuple or an untyped object."""
        key = (id(node), self._scope_key, len(self.expanding))
        if term := self.get_cached(key):
            return term
        if node.is_ambiguous:
            self.record_ambiguity(
                f"the operator of `{node_to_latex(node)}` has no more and no less in its operand"
            )
        while True:
            version = self.sizes.version
            try:
                term = self._rules[type(node)](self, node)
            except ShapeError as error:
                self._unify_or_raise(error, version)
            except ValueError as error:
                raise ElaborationError(str(error), node) from error
            else:
                self._cache[key] = _CacheEntry(term, version, node)
                return term

    def get_cached(self, key: Hashable) -> Term | None:
        """Return the term that this pass stored under `key`, unless one of its sizes is solved since."""
        entry = self._cache.get(key)
        if entry and (entry.version == self.sizes.version or self.sizes.is_current(entry.term)):
            return entry.term
        return None

    def set_cached(self, key: Hashable, term: Term) -> None:
        self._cache[key] = _CacheEntry(term, -1, None)

    def clear_cache(self) -> None:
        self._cache.clear()

    def elaborate_value(self, node: Node) -> Term:
        """Elaborate `node` to a scalar, a vector or a matrix."""
        term = self.elaborate(node)
        bare = term.unwrapped
        if bare.op is Op.TUPLE:
            raise ElaborationError(f"`{to_latex(term)}` is a list, where a value is needed", node)
        if bare.op is Op.SYMBOL and bare.data.kind is Kind.OBJECT:
            raise ElaborationError(f"`{to_latex(term)}` has no shape: say which in its declaration", node)
        return term

    def elaborate_scalar(self, node: Node) -> Term:
        term = self.elaborate_value(node)
        if not term.scalar:
            message = f"`{to_latex(term)}` must be a scalar here, not {term.shape}"
            raise ShapeError(message, *((size, ONE) for size in term.shape))
        return term

    def retry_with_unification[T](self, action: Callable[[], T]) -> T:
        """Call `action`, and again after each shape error that determines a size variable."""
        while True:
            version = self.sizes.version
            try:
                return action()
            except ShapeError as error:
                self._unify_or_raise(error, version)

    def _unify_or_raise(self, error: ShapeError, version: int) -> None:
        self.sizes.unify_sizes(error.mismatches)
        if self.sizes.version == version:
            raise error

    @contextmanager
    def bind_names(self, values: Mapping[Name, Term], replace_scope: bool = False) -> Iterator[None]:
        outer = self.bound, self._scope_key
        self.bound = dict(values) if replace_scope else {**self.bound, **values}
        self._scope_key = tuple(self.bound.items())
        try:
            yield
        finally:
            self.bound, self._scope_key = outer

    def record_assumption(self, text: str, declaration: str = "") -> None:
        self.record.assumptions[Assumption(text, declaration)] = None

    def record_ambiguity(self, text: str) -> None:
        """Record the choice among plausible meanings of a notation that `text` describes."""
        self.record_assumption(text)
        self.record.is_inexact = True

    def request_conventions(self) -> bool:
        """Record that a symbol has a conventional meaning, and return whether this interpretation uses it."""
        self.record.has_conventional_symbol = True
        return self.options.use_conventions

    def offer_alternative(self, alternative: Alternative) -> bool:
        """Return whether `alternative` applies. If not, it is tried should the shapes not fit."""
        self._offered[alternative] = None
        if alternative in self._alternatives:
            self.record_ambiguity(alternative.value)
        return alternative in self._alternatives

    def _select_alternative(self) -> bool:
        """Switch to the next offered alternative, and return whether there is one."""
        alternative = next((x for x in self._offered if x not in self._alternatives), None)
        if alternative:
            self._alternatives.add(alternative)
            self.sizes.clear()
        return alternative is not None

    def record_inference(self, text: str, declaration: str = "") -> None:
        self.record.inferred[Assumption(text, declaration)] = None

    def absorb(self, *nodes: Node | None) -> None:
        """Record that `nodes` selected the meaning of a term, although they do not occur in it."""
        self.record.absorbed.update(filter(None, nodes))

    def _require_coverage(self) -> None:
        """Raise if a side has lost a symbol. Each side remembers the last term that passed."""
        for node, term in self.record.sides:
            if node.memo.get(find_dropped_leaf) is term:
                continue
            if leaf := find_dropped_leaf(node, term, self.record.absorbed):
                raise ElaborationError(
                    f"the role of `{node_to_latex(leaf)}` in this formula is not supported", leaf
                )
            node.memo[find_dropped_leaf] = term

    def get_constant_size(self, node: Node) -> Size:
        """Return the size variable of the I or 1 at `node`."""
        self.record.constant_sizes[id(node)] = size = self.sizes.get_size(id(node))
        return size

    def run_to_fixed_point[T](self, action: Callable[[], T], get_terms: Callable[[T], Iterable[Term]]) -> T:
        """Call `action` until all sizes are solved and no inferred type changes."""
        first_error: ShapeError | None = None
        for _ in range(_MAX_PASSES):
            self.record = PassRecord(is_inexact=bool(self.withheld_sizes))
            self.clear_cache()
            self.inference.begin_pass()
            version = self.sizes.version
            try:
                result = self.retry_with_unification(action)
            except ShapeError as error:
                if self.inference.demote_to_scalars():
                    continue
                first_error = first_error or _name_operands(error)
                if self._select_alternative():
                    continue
                if self._alternatives:  # none fits, so the error is that of the first meaning
                    self.record.assumptions.clear()
                raise first_error from None
            if self.inference.demote_to_scalars() or self.inference.revised:
                continue
            if self._offered and (collapsed := self.inference.find_collapsed_arrays()):
                first_error = first_error or ShapeError(f"the shapes fit only if {collapsed[0]} is a scalar")
                if self._select_alternative():
                    continue
                raise first_error
            if self.sizes.unsolved_variables:
                self._default_unsolved_sizes(list(get_terms(result)))
            elif self.sizes.version == version:
                for finding, certain in self._size_findings:
                    (self.record.inferred if certain else self.record.assumptions)[finding] = None
                self._require_coverage()
                return result
        raise ShapeError("no shapes of its symbols fit")

    def _default_unsolved_sizes(self, terms: list[Term]) -> None:
        constants = {node: self.sizes.resolve_size(size) for node, size in self.record.constant_sizes.items()}
        size_names = self.inference.name_size_variables(list_size_variables(*constants.values()))
        written = {
            size for term in terms for part in term.walk() if part.op is Op.IDENTITY for size in part.shape
        }
        written = {size for size in written if not list_size_variables(size)}
        if len(size_names) == len(written) == 1:
            size = written.pop()
            self._size_findings.append((Assumption(f"the arrays of unstated size have size {size}"), False))
            self.sizes.unify_sizes((Size.named(variable), size) for variable in size_names)
            size_names = {}
        self.sizes.unify_sizes(
            (Size.named(variable), Size.named(size_name)) for variable, size_name in size_names.items()
        )
        for node, size in constants.items():
            if list_size_variables(self.sizes.resolve_size(size)):
                self.sizes.unify_sizes([(size, self._infer_isolated_size(node, terms))])
        self.sizes.unify_sizes((Size.named(variable), ONE) for variable in self.sizes.unsolved_variables)

    def _infer_isolated_size(self, node: int, terms: list[Term]) -> Size:
        """Infer the size of an I or a 1 that is adjacent to no matrix, as in Tr(I)."""
        if node in self._hints:
            return self._hints[node]
        parts = [part for term in terms for part in term.walk()]
        squares = (Op.TRACE, Op.DETERMINANT)
        size_names = {
            part.data.name for part in parts if part.op is Op.SYMBOL and part.data.kind is Kind.NATURAL
        }
        tiers = (
            [*self.record.constant_sizes.values(), *(p.args[0].shape.rows for p in parts if p.op in squares)],
            [size for part in parts if part.shape != SCALAR for size in part.shape],
            [size for size in self.symbol_table.sizes if {name for name, _ in size.parts} <= size_names],
            [Size.named(name) for name in sorted(size_names)],
        )
        for rank, tier in enumerate(tiers):
            resolved = dict.fromkeys(map(self.sizes.resolve_size, tier))
            if candidates := [size for size in resolved if size != ONE and not list_size_variables(size)]:
                certain = len(candidates) == 1 and rank < 3
                self._size_findings.append(
                    (Assumption(f"an I or 1 with no neighbour has size {candidates[0]}"), certain)
                )
                return candidates[0]
        return Size.named("n_{I}")


def _name_operands(error: ShapeError) -> ShapeError:
    """Return `error` with its operands in the message, as in "cannot add X (n × p) and y (n × 1)"."""
    message, descriptions = str(error), list[str]()
    for operand in reversed(error.operands):
        message, shape, suffix = message.rpartition(str(operand.shape))
        is_named = operand.op is not Op.ZERO and len(latex := to_latex(operand)) <= _MAX_OPERAND_LENGTH
        descriptions.insert(0, (f"`{latex}` ({shape})" if is_named else shape) + suffix)
    return ShapeError(message + "".join(descriptions), *error.mismatches)
