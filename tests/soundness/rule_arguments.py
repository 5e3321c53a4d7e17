"""Random and degenerate variations on the arguments of an inference rule."""

from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.expectations import build_conditioning
from bvsym.kernel.normal_form.integrals import infinity
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.rules.integrals import Interval
from bvsym.kernel.statements import Sign
from bvsym.terms.shapes import SCALAR

_CONDITIONING_KINDS = (AtomKind.GIVEN, AtomKind.EVENT)
_SCALAR_KINDS = (
    AtomKind.EXP,
    AtomKind.LOG,
    AtomKind.SQRT,
    AtomKind.SIN,
    AtomKind.COS,
    AtomKind.ARCTAN,
    AtomKind.ABS,
)


class ArgumentMutator:
    """Replaces parts of an argument by degenerate values, or by atoms of the goal and the hypotheses."""

    def __init__(self, theory, random):
        self.theory, self.random = theory, random
        heads = theory.heads.items()
        symbols = [(k, h) for k, h in heads if h.kind is AtomKind.SYMBOL and not h.data.name.startswith(" ")]
        self.atoms = [
            Poly.of((k,)) for k, head in symbols if not head.arity and head.data.shape == SCALAR
        ] or [ONE]

    def mutate_application(self, application):
        return application._replace(arguments=self.mutate(application.arguments))

    def mutate(self, value):
        choose = self.random.choice
        match value:
            case Poly():
                return self._mutate_poly(value)
            case Matrix():
                poly = choose([self._mutate_poly(value.poly), ONE, -value.poly])
                return choose([value.T, Matrix(self.theory, poly, value.row, value.column)])
            case Interval():
                far = infinity(self.theory)
                end = choose([far, -far, ZERO, -ONE, value.start, value.stop, choose(self.atoms)])
                return choose(
                    [value._replace(start=end), value._replace(stop=end), Interval(value.x, *value[:0:-1])]
                )
            case Sign():
                return choose(list(Sign))
            case AtomKind():
                return choose(_SCALAR_KINDS) if value in _SCALAR_KINDS else value
            case bool():
                return not value
            case int() if value not in self.theory.ranges:
                return choose([0, -value, value + 1, value - 1])
            case Fraction():
                return choose([-value, value + 1, value / 2])
            case dict() if value:
                key = choose(list(value))
                return value | {key: self.mutate(value[key])}
            case tuple() | list() if value and not all(type(item) is int for item in value):
                items = list(value)
                position = self.random.randrange(len(items))
                items[position] = self.mutate(items[position])
                return getattr(value, "_make", tuple)(items)
        return value

    def _mutate_poly(self, poly):
        theory, atom = self.theory, self.random.choice(self.atoms)
        if (
            poly
            and all(theory.get_head(each).kind in _CONDITIONING_KINDS for each in poly.atoms)
            and poly.atoms
        ):
            null, likely = theory.indicate_zero(atom * atom + 1), theory.indicate_positive(atom)
            events = [build_conditioning(theory, [event], AtomKind.EVENT) for event in (null, likely)]
            return self.random.choice([ZERO, build_conditioning(theory, [atom]), *events, poly + events[0]])
        singular = scalars.reciprocal(theory, poly)
        return self.random.choice(
            [ZERO, ONE, -ONE, -poly, poly + 1, poly - 2, poly * atom, atom, poly * poly, singular]
        )
