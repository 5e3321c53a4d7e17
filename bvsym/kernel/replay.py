"""Transfer of untrusted polynomials from the search's atom table to the verifier's."""

from collections.abc import Callable, Mapping
from typing import Any

from bvsym.kernel.normal_form.atoms import AtomTable
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.statements import Application, InferenceError, require
from bvsym.kernel.theory import Theory


class _LazyRanges(dict[int, Poly | None]):
    def __init__(self, ranges: Mapping[int, Poly | None], load: Callable[[int], Poly | None]) -> None:
        super().__init__(ranges)
        self._load = load

    def __missing__(self, variable: int) -> Poly | None:
        self[variable] = self._load(variable)
        return self[variable]


class Importer:
    """Defines in `theory`, which has the numbering of `source`, the heads and variables that it is asked for.

    A head is rebuilt by the constructor of its kind, so `source` determines only what a number denotes.
    It cannot supply a symmetry, a bound or a cached translation.
    """

    def __init__(self, theory: Theory, source: AtomTable) -> None:
        self._theory, self._source = theory, source
        self._validated: set[Atom] = set()
        theory.ranges = _LazyRanges(theory.ranges, self._import_range)

    def import_application(self, application: Application) -> Application:
        function = application.rule.infer
        names = function.__code__.co_varnames[1 : function.__code__.co_argcount]
        for name, argument in (*zip(names, application.arguments, strict=False), *application.keywords):
            if function.__annotations__[name] == Atom:
                self.import_poly(Poly.of(argument))
        return Application(application.rule, *map(self._import_argument, application[1:]))

    def import_poly(self, poly: Poly) -> Poly:
        for monomial in poly.terms:
            for atom, power in monomial:
                require(power > 0)
                if atom not in self._validated:
                    self._import_head(atom[0])
                    require(len(atom) - 1 == len(set(atom[1:])) == self._theory.get_head(atom).arity)
                    self._validated.add(atom)
        return poly

    def _import_argument(self, value: Any) -> Any:
        match value:
            case Poly():
                return self.import_poly(value)
            case Matrix():
                require(len(set(value.indices)) == len(value.indices))
                return Matrix(self._theory, self.import_poly(value.poly), value.row, value.column)
            case Mapping():
                return {key: self._import_argument(item) for key, item in value.items()}
            case tuple() | list():
                return getattr(value, "_make", tuple)(map(self._import_argument, value))
        return value

    def _import_head(self, number: int) -> None:
        theory = self._theory
        if number in theory.heads:
            return
        if (head := self._source.heads.get(number)) is None:
            raise InferenceError
        free = [theory.create_variable(None) for _ in range(head.arity)]
        bound = [theory.create_variable(self._validate_range(count)) for count in head.ranges]
        names = dict(enumerate(free + bound))
        bodies = [theory.rename_variables(self.import_poly(body), names) for body in head.bodies]
        theory.build_atom(head.kind, head.data, bound, bodies)
        require(number in theory.heads)

    def _import_range(self, variable: int) -> Poly | None:
        require(variable in self._source.ranges and variable < self._source.numbering.next_variable)
        return self._validate_range(self._source.ranges[variable])

    def _validate_range(self, count: Poly | None) -> Poly | None:
        """Require `count` to be None, or a fixed positive integer."""
        if count is not None:
            theory = self._theory
            require(not self.import_poly(count).variables and not theory.get_random_symbols(count))
            require(theory.is_integer(count) and theory.is_nonnegative(count - 1))
        return count
