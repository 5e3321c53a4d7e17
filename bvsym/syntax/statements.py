"""Parsed displays, inline formulas and declarations."""

from dataclasses import dataclass

from bvsym.documents.model import Position
from bvsym.syntax.tree import Binding, Node, Relation

STEP_SIGNS = frozenset(
    {
        "=",
        ":=",
        "=:",
        "<",
        ">",
        r"\le",
        r"\ge",
        r"\preceq",
        r"\succeq",
        r"\prec",
        r"\succ",
        r"\approx",
        r"\propto",
    }
)


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A parse failure. `message` is a complete sentence that quotes `token`, which is at `position`."""

    message: str
    token: str
    position: Position


@dataclass(frozen=True, slots=True)
class Side:
    """One side of a relation. `latex` is its text with macros expanded, without rows, tags and remarks."""

    tree: Node | Unreadable
    latex: str
    position: Position


@dataclass(frozen=True, slots=True)
class Link:
    """A relation sign, at `position`, with what annotates it.

    `sign` is one of `STEP_SIGNS` (`:=` also for `\\triangleq`, `\\stackrel{def}{=}` and their kin), or one
    that makes no step: `\\neq`, `\\in`, `\\notin`, `\\sim`, `\\perp`, `\\to`, `\\gets`,
    `\\mapsto`, `\\subset`, `\\ll`, `\\gg`, `\\equiv`, `:`.

    `note` is the text over the sign, such as `!` (set equal), `iid` or `d` (in distribution). `remark` is
    the text in the margin of its row. `cites` are the labels that either refers to, by `\\eqref` or as
    `(3)`. `labels` are those that `\\label` and `\\tag` give to its row; a label of the whole display is on
    every link.
    """

    sign: str
    position: Position
    note: str = ""
    remark: str = ""
    cites: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    reasons: tuple[Relation, ...] = ()  # equations in the remark, as in "since E[e] = 0"

    @property
    def is_step(self) -> bool:
        return self.sign in STEP_SIGNS


@dataclass(frozen=True, slots=True)
class Qualifier:
    """A restriction on a chain: "for all i", ", i = 1, ..., n", "if a > 0", "for i \\neq j".

    Where `understood` is false, `text` restricts the claim in a way that was not read, so the chain's
    steps must not be refuted.
    """

    text: str
    bindings: tuple[Binding, ...] = ()
    conditions: tuple[Relation, ...] = ()
    understood: bool = True


@dataclass(frozen=True, slots=True)
class Chain:
    """Sides joined by signs: `links[k]` relates `sides[k]` to `sides[k + 1]`. A lone formula has no links.

    `connective` ties it to the chain before: `implies`, `iff`, `implied` (`\\Leftarrow`), `where`, `and`,
    `or`, or "". With `continues`, it starts with a sign and `sides[0]` is the last side of the display
    before.

    A `brace` chain has one link, from what a brace (or `\\cancelto`) spans to the formula at it, and comes
    after the chain that holds it. Words and numbers in brackets are labels and make no chain; a lone symbol
    does, since only the declarations tell whether it is new. Its free indices may be bound around the brace.
    """

    sides: tuple[Side, ...]
    links: tuple[Link, ...]
    connective: str = ""
    continues: bool = False
    qualifiers: tuple[Qualifier, ...] = ()
    brace: bool = False


@dataclass(frozen=True, slots=True)
class Declaration:
    """`text` is the declaration with macros expanded, for `uses` and for messages."""

    text: str
    position: Position


@dataclass(frozen=True, slots=True)
class Let(Declaration):
    """`let NAMES [\\in SPACE] [\\sim LAW] [for BINDINGS] [: ADJECTIVES]`.

    A name may be `x`, `c_i`, `Product(f, Bracket)`, or the `\\dots` of `X_1, \\ldots, X_n`.
    `space` is as written, such as `Scripted(R,
    sup=Binary("\\\\times", n, p))`. `law` is a `Bracket` of two moments, or `Product(N, Bracket)`.
    `adjectives` are members of `bvsym.syntax.declarations.ADJECTIVES`.
    """

    names: tuple[Node, ...]
    space: Node | None = None
    distribution: Node | None = None
    bindings: tuple[Binding, ...] = ()
    adjectives: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Assume(Declaration):
    """`assume RELATION [for ...]`. In `a, b \\perp c` and `a, b > 0` an operand is a `Listing`."""

    relation: Relation
    bindings: tuple[Binding, ...] = ()
    conditions: tuple[Relation, ...] = ()


@dataclass(frozen=True, slots=True)
class Define(Declaration):
    """`define NAME = VALUE [for ...]`. A tuple is a `Bracket` of several items."""

    name: Node
    value: Node
    bindings: tuple[Binding, ...] = ()


@dataclass(frozen=True, slots=True)
class Mark(Declaration):
    """A bare `define`, `assume` or `skip` (`kind`) for the next display, or for its `steps` (from 1)."""

    kind: str
    steps: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Reset(Declaration):
    """`reset`, which discards every declaration."""
