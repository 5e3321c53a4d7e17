"""The tree of a formula, as it is written. Only types can settle more, so the tree is neutral:

- `f(x)` and `a(b + c)` are both `Product(Symbol, Bracket)`, and `f(x)^2` is
  `Product(f, Scripted(Bracket, sup=2))`. So are `E[X]` and `P(A)` with an italic, bold or sans letter.
- `X^T`, `X^t` and `X'` are `Scripted`, with a `Symbol` above or a prime.
- `x_i` is `Scripted` whether it is a name, an entry or a member of a family.

Nodes compare and hash by structure. `token` is the node's first token, and is not compared.
Colour, spacing, sizes, `\\cancel` and braces with labels leave no trace.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache, wraps
from typing import Any

from bvsym.documents.model import Token


@dataclass(frozen=True, slots=True)
class Node:
    """`is_ambiguous` marks an operator whose unbracketed operand could also end elsewhere."""

    token: Token = field(compare=False, repr=False)
    is_ambiguous: bool = field(default=False, compare=False, repr=False, kw_only=True)
    memo: dict[object, Any] = field(default_factory=dict, compare=False, repr=False, init=False)


def memoize_on_node[N: Node, T](function: Callable[[N], T]) -> Callable[[N], T]:
    """Cache the result of `function` in its argument, which avoids hashing a tree."""

    @wraps(function)
    def get_result(node: N) -> T:
        memo = node.memo
        if get_result not in memo:
            memo[get_result] = function(node)
        result: T = memo[get_result]
        return result

    return get_result


@dataclass(frozen=True, slots=True)
class Number(Node):
    """Digits with at most one point. `\\mathbf{1}` and `\\mathbb{1}` are numbers with a font."""

    text: str
    font: str = ""

    @property
    def value(self) -> Fraction:
        return _parse_number(self.text)

    @property
    def decimal_places(self) -> int:
        """The number of digits after the decimal point."""
        return len(self.text.partition(".")[2])


@dataclass(frozen=True, slots=True)
class Symbol(Node):
    """A letter (`x`), a command (`\\beta`, `\\ell`, `\\pi`, `\\infty`) or a word (`bias` of `\\text{bias}`).

    `font` is "", `bold`, `upright`, `sans`, `calligraphic`, `blackboard`, `fraktur` or `script`; every word
    is `upright`. `accents` are `hat`, `bar`, `tilde`, `dot`, `ddot`, `check`, `breve`, `vec` and `underline`,
    innermost first; `\\hat{\\beta_1}` is read as `\\hat{\\beta}_1`.

    Marks in scripts are symbols too: `\\top` (also for `\\intercal`), `*` (also `\\ast` and `\\star`),
    `\\dagger`, `+`, `-`, `\\perp`, and `\\cdot` for a placeholder. `\\dots` is every ellipsis.
    """

    name: str
    font: str = ""
    accents: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Accented(Node):
    """An accent over more than a name, as in `\\overline{x y}` and `\\overline{x^2}`."""

    accent: str
    base: Node


@dataclass(frozen=True, slots=True)
class Scripted(Node):
    """A base with scripts; primes come before the superscript.

    `A_{ij}` has `Product(i, j)` below, `A_{i,j}` a `Listing` and `A_{12}` `Number("12")`. `A^{-1}` has a
    `Sum` of one negative term above, `x^{(i)}` a `Bracket`, and `x^{(i)T}` `Product(Bracket, T)`.
    `{w^*}^T` nests.
    """

    base: Node
    sub: Node | None = None
    sup: Node | None = None
    primes: int = 0


@dataclass(frozen=True, slots=True)
class Sum(Node):
    """Terms with their signs: `+`, `-`, `\\pm` or `\\mp`. `-x` is a sum of one term."""

    terms: tuple[tuple[str, Node], ...]


@dataclass(frozen=True, slots=True)
class Product(Node):
    """Two or more factors side by side, with no sign between them."""

    factors: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Binary(Node):
    """`\\cdot` (also `*`), `\\times`, `/`, `\\odot`, `\\otimes`, `\\circ`, `\\cup`, `\\cap`, `\\setminus`.

    They group from the left and bind less tightly than a `Product`. So `a/bc` has `Product(b, c)` on its
    right, which is ambiguous unless the product is a call such as `f(x)`.
    """

    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, slots=True)
class Quotient(Node):
    r"""`\frac`, its variants, and `\over`."""

    numerator: Node
    denominator: Node


@dataclass(frozen=True, slots=True)
class Root(Node):
    radicand: Node
    degree: Node | None = None


@dataclass(frozen=True, slots=True)
class Bracket(Node):
    """Items between brackets, separated by commas.

    `kind` is `()`, `[]`, `{}`, `||` (absolute value or determinant), `norm`, `<>`, `floor`, `ceil`, or `[)`
    and `(]` for intervals. `given` is all that follows the first `divider`: `|`, `;`, `:` or `\\|`.
    The subscript of a norm is that of a `Scripted` around it.
    """

    kind: str
    items: tuple[Node, ...]
    given: tuple[Node, ...] = ()
    divider: str = ""
    condition_start: int | None = None  # the index in `given` of the first item after a second divider


@dataclass(frozen=True, slots=True)
class Listing(Node):
    """Items separated by commas, without brackets: a subscript `i,j`, or the left of `a, b \\in S`."""

    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Relation(Node):
    """A relation inside something else: an event, a condition, `x \\sim p` in a subscript.

    `signs` are spelt as in `Link.sign`, and are one fewer than `operands`.
    """

    operands: tuple[Node, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Apply(Node):
    """An operator whose name leaves no doubt, with its operand.

    `operator` is the same for all spellings: `expectation`, `variance`, `covariance`, `correlation`,
    `probability`, `indicator`, `trace`, `det`, `rank`, `diag`, `vec`, `sign`, `exp`, `log` (also `\\ln`),
    `sin`, `cos`, `tan`, `tanh` and the other elementary functions, `max`, `min` (of a list), `binomial`,
    `factorial`. `head` is the name as written, with its scripts: the `\\mathcal{D}` of
    `\\mathbb{E}_\\mathcal{D}`, the 2 of `\\sin^2` and of `\\log_2`. An author may have defined that name,
    as with `\\mathrm{var}(x)`. Other words, such as `\\mathrm{Bias}(x)`, are a `Product` like `f(x)`.

    `operand.kind` is "" where no brackets are written. `\\mathbb{E}[X]^2` and `\\log(x)^2` are
    `Scripted(Apply)`; with round brackets some authors mean the power to be inside.
    """

    operator: str
    head: Node
    operand: Bracket


@dataclass(frozen=True, slots=True)
class Binding:
    """A variable and what it runs over: `start` to `stop`, or `domain` (after `\\in`), or nothing stated.

    `1 \\le i \\le n`, `i = 1, \\ldots, n`, `i \\in \\{1, \\ldots, n\\}` and `i \\in [n]` all give `start`
    and `stop`.
    """

    variable: Node
    start: Node | None = None
    stop: Node | None = None
    domain: Node | None = None


@dataclass(frozen=True, slots=True)
class Reduction(Node):
    """`sum`, `prod`, `max`, `min`, `argmax`, `argmin`, `sup`, `inf` or `lim` (whose `stop` is the limit).

    `\\sum_{i,j=1}^n` has two bindings, and a bare `\\sum` none. `\\sum_{j \\neq i}` and `\\sum_{i < j}`
    have a condition and *no* binding: they bind whichever of their symbols are not bound already. With an
    upper limit, as in `\\sum_{j \\neq i}^n`, that limit is `stop` here.
    """

    operator: str
    bindings: tuple[Binding, ...]
    conditions: tuple[Relation, ...]
    body: Node
    stop: Node | None = None


@dataclass(frozen=True, slots=True)
class Integral(Node):
    r"""One integral; several nest. `\int_S` has a `domain`. `measure` is the F of `dF(x)` or `F(dx)`."""

    binding: Binding
    body: Node
    measure: Node | None = None


@dataclass(frozen=True, slots=True)
class Derivative(Node):
    """`variables` has one entry for each order, from the left: `\\partial^2 / \\partial x^2` has two.

    `notation` is `d`, `partial` or `nabla`. `\\nabla^2_w` is `nabla` of order 2. A bare `\\nabla f` has no
    variables, only its `order`.
    """

    body: Node
    variables: tuple[Node, ...]
    notation: str
    order: int = 1


@dataclass(frozen=True, slots=True)
class Evaluated(Node):
    """`\\left. f \\right|_{x = 0}` (`lower` is a `Relation`) and `F(x) \\Big|_a^b`."""

    body: Node
    lower: Node
    upper: Node | None = None


@dataclass(frozen=True, slots=True)
class Matrix(Node):
    """Entries or blocks, in rows of equal length. The brackets around it are dropped, except bars."""

    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True, slots=True)
class Cases(Node):
    """Values, each with its condition; None stands for "otherwise"."""

    branches: tuple[tuple[Node, Node | None], ...]


_parse_number = lru_cache(maxsize=1024)(Fraction)
