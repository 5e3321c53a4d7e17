"""Symbolic sizes, such as d + 1, and the shapes made of them."""

from typing import Any, NamedTuple


class ShapeError(ValueError):
    """Incompatible shapes. `mismatches` holds the pairs of sizes that would have to be equal."""

    def __init__(self, message: str, *mismatches: tuple[Size, Size], operands: tuple[Any, ...] = ()) -> None:
        super().__init__(message)
        self.operands = operands  # the terms whose shapes end `message`, in order
        self.mismatches = tuple((a, b) for a, b in mismatches if a != b)


class Size(NamedTuple):
    """A constant plus integer multiples of named sizes, each of which is a positive integer."""

    constant: int
    parts: tuple[tuple[str, int], ...] = ()

    @staticmethod
    def named(name: str) -> Size:
        return Size(0, ((name, 1),))

    def add(self, other: Size, scale: int = 1) -> Size:
        parts = dict(self.parts)
        for name, count in other.parts:
            parts[name] = parts.get(name, 0) + scale * count
        kept = tuple(sorted((name, count) for name, count in parts.items() if count))
        return Size(self.constant + scale * other.constant, kept)

    @property
    def minimum(self) -> int | None:
        """The smallest value, or None if there is none, as for n - p."""
        if any(count < 0 for _, count in self.parts):
            return None
        return self.constant + sum(count for _, count in self.parts)

    def __str__(self) -> str:
        ordered = sorted(self.parts, key=lambda part: part[1] < 0)
        summands = [{1: "", -1: "-"}.get(count, str(count)) + name for name, count in ordered]
        if self.constant or not summands:
            summands.append(str(self.constant))
        return " + ".join(summands).replace("+ -", "- ")


class Shape(NamedTuple):
    """Rows and columns. A vector is a column, and a 1 by 1 matrix is a scalar."""

    rows: Size
    columns: Size

    @property
    def transposed(self) -> Shape:
        return Shape(self.columns, self.rows)

    def __str__(self) -> str:
        if self == SCALAR:
            return "a scalar"
        rows, columns = (f"({size})" if " " in str(size) else str(size) for size in self)
        return f"{rows} × {columns}"


ONE = Size(1)
SCALAR = Shape(ONE, ONE)
