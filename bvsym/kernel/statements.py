"""Statements about polynomials, and the facts that derive them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, Protocol

from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import Poly

if TYPE_CHECKING:
    from bvsym.kernel.theory import Theory


class Sign(Enum):
    ZERO = "="
    NONNEGATIVE = ">="
    POSITIVE = ">"
    NONZERO = "!="

    __hash__ = object.__hash__  # Enum's own runs in Python, and every statement hashes one


class Statement(NamedTuple):
    """`poly` has the sign `sign` almost surely, for all values of its variables in their ranges."""

    sign: Sign
    poly: Poly


@dataclass(frozen=True, eq=False)
class Fact:
    """A statement with its claimed derivation. A fact is untrusted until `verify` has checked it."""

    statement: Statement
    application: Application
    premises: tuple[Fact, ...]

    @property
    def rule(self) -> InferenceRule[...]:
        return self.application.rule

    @property
    def poly(self) -> Poly:
        return self.statement.poly

    @property
    def sign(self) -> Sign:
        return self.statement.sign


class InferenceError(Exception):
    """An inference rule does not apply to its arguments, or a certificate is invalid."""


type Inference = tuple[list[Statement], list[Statement]]  # premises, and the conclusions that they imply


@dataclass(frozen=True, eq=False)
class InferenceRule[**P]:
    """A function from a theory and further arguments to an inference. Calling it binds those arguments."""

    infer: Callable[Concatenate[Theory, P], Inference]
    reason: str  # shown in explanations; empty for a structural rule

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> Application:
        return Application(self, arguments, tuple(keywords.items()))

    def __repr__(self) -> str:
        return self.infer.__name__


class Application(NamedTuple):
    """An inference rule with its arguments."""

    rule: InferenceRule[...]
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...] = ()

    def infer(self, theory: Theory) -> Inference:
        return self.rule.infer(theory, *self.arguments, **dict(self.keywords))


class _RuleDecorator(Protocol):
    def __call__[**P](self, infer: Callable[Concatenate[Theory, P], Inference], /) -> InferenceRule[P]: ...


RULES: list[InferenceRule[...]] = []


def rule(reason: str = "") -> _RuleDecorator:
    """Register a primitive inference rule. It must be sound for all arguments of the annotated types."""

    def register[**P](infer: Callable[Concatenate[Theory, P], Inference], /) -> InferenceRule[P]:
        if not infer.__module__.startswith("bvsym.kernel.rules."):
            raise TypeError(f"primitive rule {infer.__name__} must be defined in bvsym.kernel.rules")
        RULES.append(registered := InferenceRule(infer, reason))
        return registered

    return register


def require(condition: object) -> None:
    if not condition:
        raise InferenceError


def zero(value: Poly | Matrix) -> Statement:
    return Statement(Sign.ZERO, value if isinstance(value, Poly) else value.poly)


def nonnegative(poly: Poly) -> Statement:
    return Statement(Sign.NONNEGATIVE, poly)


def positive(poly: Poly) -> Statement:
    return Statement(Sign.POSITIVE, poly)


def nonzero(poly: Poly) -> Statement:
    return Statement(Sign.NONZERO, poly)


def symmetric(matrix: Matrix) -> Statement:
    return zero(matrix - matrix.T)


def restrict(indicator: Poly, statement: Statement) -> Statement:
    """Return a statement equivalent to `statement` where `indicator` is 1, and true elsewhere."""
    elsewhere = 1 - indicator if statement.sign in (Sign.POSITIVE, Sign.NONZERO) else 0
    return Statement(statement.sign, indicator * statement.poly + elsewhere)
