"""Assignment of sizes and other integer symbols."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from random import Random

from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.evaluation.verifier import verify_claim
from bvsym.refute.generators.claim_analysis import ClaimAnalysis, iterate_orientations, sort_symbols
from bvsym.terms import build
from bvsym.terms.claims import Relation
from bvsym.terms.term import Kind, Op, Symbol

_MAX_ATTEMPTS = 12


def assign_integers(
    base: Instance, constraints: Sequence[ClaimAnalysis], preferred: Mapping[Symbol, int], random: Random
) -> Instance:
    """Return `base` with its missing integers assigned, as close to `preferred` as `constraints` allow."""
    instance = base.copy()
    free = [symbol for symbol in preferred if symbol not in base.tables]
    for symbol in free:
        instance.set_integer(symbol, preferred[symbol])
    for _ in range(_MAX_ATTEMPTS):
        environment = Evaluator(instance)
        violated = next(
            (part for part in constraints if verify_claim(part.claim, environment) is False), None
        )
        if violated is None:
            return instance
        adjustable = sort_symbols(violated.integers.intersection(free))
        if not adjustable:
            break
        random.shuffle(adjustable)
        instance = _satisfy_constraint(instance, violated, adjustable, random)
    raise UndefinedValueError


def _satisfy_constraint(
    instance: Instance, violated: ClaimAnalysis, adjustable: list[Symbol], random: Random
) -> Instance:
    """Change one of `adjustable` slightly, or to the value of the other side, so that `violated` holds."""
    environment = Evaluator(instance)
    current = {symbol: environment.evaluate_integer(build.symbol(symbol)) for symbol in adjustable}
    # Swapping keeps sizes distinct where the smallest change would make them equal.
    if len(adjustable) > 1 and current[adjustable[0]] != current[adjustable[1]] and min(current.values()) > 0:
        swapped = instance.copy()
        swapped.set_integer(adjustable[0], current[adjustable[1]])
        swapped.set_integer(adjustable[1], current[adjustable[0]])
        if verify_claim(violated.claim, Evaluator(swapped)):
            return swapped
    changes = [
        (symbol, current[symbol] + offset) for offset in (1, -1, 2, -2, 3, -3) for symbol in adjustable
    ]
    boundaries = [int(constant) for constant in violated.constants]
    if isinstance(violated.claim, Relation):
        for left, _, right in iterate_orientations(violated.claim):
            with suppress(UndefinedValueError):
                boundaries += [environment.evaluate_integer(right)] if left.op is Op.SYMBOL else []
    changes += [
        (symbol, boundary + offset)
        for boundary in boundaries
        for offset in (0, 1, -1)
        for symbol in adjustable
    ]
    changes += [(symbol, 2**k) for k in range(3, 12) for symbol in adjustable]
    for symbol, value in changes:
        if value >= 1 or symbol.kind is Kind.INTEGER:
            trial = instance.copy()
            trial.set_integer(symbol, value)
            if verify_claim(violated.claim, Evaluator(trial)):
                return trial
    trial = instance.copy()
    for symbol in adjustable:
        trial.set_integer(symbol, random.randint(1, 6))
    return trial
