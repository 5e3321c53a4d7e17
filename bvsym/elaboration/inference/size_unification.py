"""Size variables, which are solved by unifying the shapes of operands."""

from collections.abc import Hashable, Iterable

from bvsym.terms.shapes import Shape, Size
from bvsym.terms.term import Term


def list_size_variables(*sizes: Size) -> list[str]:
    return [name for size in sizes for name, _ in size.parts if name[0] == "?"]


class SizeUnifier:
    """A substitution for size variables.

    `version` increases with each change, which invalidates earlier terms.
    """

    def __init__(self) -> None:
        self._variables: dict[Hashable, str] = {}
        self._values: dict[str, Size] = {}
        self._variables_by_term: dict[Term, frozenset[str]] = {}
        self.version = 0

    def get_size(self, owner: Hashable) -> Size:
        """Return the current value of the size variable of `owner`, creating the variable if needed."""
        if (name := self._variables.get(owner)) is None:
            name = self._variables[owner] = f"?{len(self._variables)}"
        size = self._values.get(name)
        if size is None:
            return Size.named(name)
        self._values[name] = size = self.resolve_size(size)
        return size

    def is_current(self, term: Term) -> bool:
        """Return whether none of the size variables of `term` has been solved."""
        return self._values.keys().isdisjoint(self._find_variables(term))

    def _find_variables(self, term: Term) -> frozenset[str]:
        variables = self._variables_by_term.get(term)
        if variables is None:
            variables = frozenset() if term.scalar else frozenset(list_size_variables(*term.shape))
            for argument in term.args:
                if others := self._find_variables(argument):
                    variables |= others
            self._variables_by_term[term] = variables
        return variables

    def resolve_size(self, size: Size) -> Size:
        for name, count in size.parts:
            if (value := self._values.get(name)) is not None:
                if count == 1 and len(size.parts) == 1 and not size.constant:
                    return self.resolve_size(value)
                return self.resolve_size(size.add(Size.named(name), -count).add(value, count))
        return size

    def resolve_shape(self, shape: Shape) -> Shape:
        return Shape(self.resolve_size(shape.rows), self.resolve_size(shape.columns))

    def unify_sizes(self, pairs: Iterable[tuple[Size, Size]]) -> None:
        """Make the sizes of each of `pairs` equal where that can be solved for a size variable."""
        for first, second in pairs:
            difference = self.resolve_size(first).add(self.resolve_size(second), -1)
            for name, count in difference.parts:
                if name[0] == "?" and abs(count) == 1:
                    value = Size.named(name).add(difference, -count)
                    if value.minimum is None or value.minimum >= 1 or value.parts:
                        self._values[name] = value
                        self.version += 1
                        break

    @property
    def unsolved_variables(self) -> list[str]:
        return [name for name in self._variables.values() if name not in self._values]

    def clear(self) -> None:
        self._variables.clear()
        self._values.clear()
        self.version += 1
