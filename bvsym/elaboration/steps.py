"""The output of elaboration. All of these types can be pickled, and compare and hash by value."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from bvsym.documents.model import Position
from bvsym.terms.claims import Claim, Hypothesis
from bvsym.terms.term import Term

type Outcome = Literal["defined", "assumed", "skipped", "unreadable", "ill-formed", "needs-assumption"]


class Assumption(NamedTuple):
    r"""A statement about a symbol that no declaration makes.

    `declaration`, if not empty, would make it: `let a \in \mathbb{R}`. If `step` is set, the statement is the
    result of the chain that ends at `steps[step]`, and is false if that chain has an error.
    """

    text: str
    declaration: str = ""
    step: int | None = None


@dataclass(frozen=True, slots=True)
class Premise:
    """The equation of `steps[step]`, or a statement of the prose if `step` is None.

    It counts as proved if that step was proved with the goal `hypothesis.claim`, and then inherits the
    conditions of that proof. Otherwise it may be used only if it is `cited`, and makes the proof conditional.
    A premise of a theorem's statement may be a later step, in its proof; premises never form a cycle.
    """

    step: int | None
    hypothesis: Hypothesis
    cited: bool = False


@dataclass(frozen=True, slots=True)
class StepInterpretation:
    """The typed claim of a step under one choice of default assumptions.

    A proof is conditional on the `default_assumptions`. The `inferred` statements come from the text or from
    usage, and are only reported. A counterexample refutes the step only if the interpretation is `refutable`.
    `definitions` are those that the goal uses, as written. `partly_described` lists the symbols
    that the text describes in words that were not parsed. It `is_inexact` if the notation has another
    plausible meaning, or the goal omits a restriction.
    """

    goal: Claim
    hypotheses: tuple[Hypothesis, ...] = ()
    premises: tuple[Premise, ...] = ()
    definitions: tuple[str, ...] = ()
    inferred: tuple[Assumption, ...] = ()
    default_assumptions: tuple[Assumption, ...] = ()
    undeclared: tuple[str, ...] = ()
    refutable: bool = True
    partly_described: tuple[str, ...] = ()
    is_inexact: bool = False


class Role(Enum):
    """What a step claims."""

    IDENTITY = auto()  # it holds under the hypotheses in scope
    CONSEQUENCE = auto()  # it follows from the steps in `Step.sources`
    RESTATEMENT = auto()  # a second formula for a defined name equals the first
    THEOREM = auto()  # a theorem's conclusion agrees with its proof
    RULE = auto()  # a rule that a sentence quotes is valid


class Caveat(Enum):
    """A reason from the text why a correct step need not be an identity."""

    UNPARSED_REASON = auto()  # a remark, a citation or the introducing sentence gives a reason in words
    UNPARSED_CONDITION = auto()  # it is claimed only in some case
    EQUATION_TO_SOLVE = auto()
    APPROXIMATION = auto()
    UP_TO_CONSTANT = auto()


class ShapeClash(NamedTuple):
    """Two shapes that do not fit. `is_stated` if the text or a declaration gives the shape of each symbol."""

    message: str
    is_stated: bool


@dataclass(frozen=True, slots=True)
class Step:
    """One relation sign, at `position`, with its sides as written, macros expanded.

    It has either an `outcome`, which needs no proof, or `interpretations`: the first is the most general, and
    the last the most likely. `message` explains an outcome, and `error_position` locates the token it quotes.

    `block` is its index in `Document.blocks`. `chain` is the index of the first step of its chain, and
    `sources` are the last steps of the chains that it is derived from. `remark` is the author's note in the
    margin or over the sign. After an equivalence sign, `converse` interprets the claim that the row before
    follows from this one; the step holds only if that does too.
    """

    position: Position
    left: str
    sign: str
    right: str
    block: int
    chain: int
    brace: bool = False
    inline: bool = False
    remark: str = ""
    outcome: Outcome | None = None
    message: str = ""
    error_position: Position | None = None
    interpretations: tuple[StepInterpretation, ...] = ()
    role: Role = Role.IDENTITY
    sources: tuple[int, ...] = ()
    caveats: frozenset[Caveat] = frozenset()
    shape_clash: ShapeClash | None = None
    converse: tuple[StepInterpretation, ...] = ()

    @property
    def latex(self) -> str:
        return f"{self.left} {self.sign} {self.right}"


@dataclass(frozen=True, slots=True)
class ElaboratedDocument:
    """The steps of a document in reading order.

    `declared` holds the hypotheses that declarations make, one group for each part between resets.
    """

    steps: tuple[Step, ...]
    declared: tuple[tuple[Hypothesis, ...], ...] = ()


@dataclass(frozen=True, slots=True)
class Expression:
    """A standalone expression under declarations, with the relevant hypotheses."""

    term: Term
    hypotheses: tuple[Hypothesis, ...] = ()
    definitions: tuple[str, ...] = ()
    inferred: tuple[Assumption, ...] = ()
    default_assumptions: tuple[Assumption, ...] = ()
    undeclared: tuple[str, ...] = ()
