"""The registry's formulas for a scalar distribution, in normal form."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.integrals import infinity
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.statements import InferenceError, Statement, nonnegative, positive, require, zero
from bvsym.kernel.translation import Bindings, Translator, bind_formula, bind_placeholders
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.formulas import Operand, to_term
from bvsym.terms.term import Op, Term


class Density(NamedTuple):
    """`unnormalized / normalizer`, between `start` and `stop`."""

    unnormalized: Poly
    normalizer: Poly
    start: Poly
    stop: Poly


class BoundDistribution:
    """The distribution `name` at `parameters`, which must satisfy its constraints."""

    def __init__(self, translator: Translator, name: str, parameters: Sequence[Poly]) -> None:
        self.translator, self.family, self.parameters = translator, DISTRIBUTIONS[name], parameters
        require(len(parameters) == len(self.family.parameters))

    def get_moment(self, order: int) -> tuple[Poly, Poly]:
        """Return the moment of `order`, from 1, and the indicator that it exists."""
        if self.family.moment is None:
            raise InferenceError
        bound = self.family.moment_bound
        exists = self.translator.indicate_positive(self._evaluate(bound) - order) if bound else ONE
        return self._evaluate(partial(self.family.moment, order)), exists

    def get_endpoint(self, side: int) -> Poly | None:
        """Return the lower (`side` 0) or upper (1) end of the support, or None if it is infinite."""
        placeholders, bindings = bind_placeholders(self.parameters)
        endpoint = self.family.support(*placeholders)[side]
        return None if endpoint is None else self.translator.translate_scalar(to_term(endpoint), bindings)

    def get_support_statements(self, x: Poly) -> list[Statement]:
        low, high = self.get_endpoint(0), self.get_endpoint(1)
        distances = [side * (x - end) for end, side in ((low, 1), (high, -1)) if end is not None]
        if not self.family.is_discrete:
            return list(map(positive, distances))
        is_binary = low is not None and high is not None and high - low == ONE and self._has_integer_support()
        return [*([zero(-Poly.product(distances))] if is_binary else []), *map(nonnegative, distances)]

    def get_mass(self, k: Poly) -> Poly:
        """Return the probability of the integer `k`."""
        translator, family = self.translator, self.family
        if not (family.is_discrete and family.unnormalized and self._has_integer_support()):
            raise InferenceError
        ends = ((self.get_endpoint(0), 1), (self.get_endpoint(1), -1))
        inside = Poly.product(
            translator.indicate_positive(side * (k - end) + 1) for end, side in ends if end is not None
        )
        normalizer = self._evaluate(family.normalizer)
        return inside * self._evaluate(family.unnormalized, k) * scalars.reciprocal(translator, normalizer)

    def get_generating_function(self, t: Poly) -> Poly:
        if not (self.family.generating_function and self._has_integer_support()):
            raise InferenceError
        return self._evaluate(self.family.generating_function, t)

    def get_density(self, x: Poly) -> Density:
        family, far = self.family, infinity(self.translator)
        if family.is_discrete or family.unnormalized is None:
            raise InferenceError
        low, high = self.get_endpoint(0), self.get_endpoint(1)
        return Density(
            self._translate_positive(*bind_formula(family.unnormalized, (x, *self.parameters))),
            self._translate_positive(*bind_formula(family.normalizer, self.parameters)),
            -far if low is None else low,
            far if high is None else high,
        )

    def _has_integer_support(self) -> bool:
        return all(self.translator.is_integer(self.parameters[k]) for k in self.family.integer_parameters)

    def _evaluate(self, formula: Callable[..., Operand], *arguments: Poly) -> Poly:
        return self.translator.translate_scalar(*bind_formula(formula, (*arguments, *self.parameters)))

    def _translate_positive(self, term: Term, bindings: Bindings) -> Poly:
        """Translate a product of powers of positive bases, writing a real power as an exponential."""
        translator = self.translator
        if term.op in (Op.MULTIPLY, Op.DIVIDE):
            *factors, last = (self._translate_positive(arg, bindings) for arg in term.args)
            return Poly.product(factors) * (
                scalars.reciprocal(translator, last) if term.op is Op.DIVIDE else last
            )
        if term.op is Op.POWER:
            base, exponent = (translator.translate_scalar(arg, bindings) for arg in term.args)
            if exponent.constant is None or exponent.constant.denominator > 2:
                return scalars.exp(translator, exponent * scalars.log(translator, base))
        return translator.translate_scalar(term, bindings)
