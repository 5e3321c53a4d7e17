"""Elaboration of set membership to shapes, kinds and constraints."""

from collections.abc import Iterator
from functools import reduce

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.constants import elaborate_shape
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols.names import is_ellipsis, is_letter
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Claim, Property, Range, Relation, Scope
from bvsym.terms.shapes import ONE, SCALAR, Shape
from bvsym.terms.term import Kind, Term

_KINDS = {"R": Kind.REAL, r"\Re": Kind.REAL, "S": Kind.REAL, "N": Kind.NATURAL, "Z": Kind.INTEGER}


def _split_space(space: Node) -> tuple[Node, str, Node | None]:
    """Split `space` into the set of its entries, a sign constraint as in R_{>0}, and its dimensions."""
    sign, dimensions = "", None
    while isinstance(space, tree.Scripted):
        sign += "".join(to_latex(space.sub).split()) if space.sub else ""
        if is_letter(space.sup, "+"):
            sign += ">0"
        else:
            dimensions = dimensions or space.sup
        space = space.base
    return space, sign, dimensions


def is_space(space: Node) -> bool:
    base = _split_space(space)[0]
    if isinstance(base, tree.Bracket):
        return not base.given and (len(base.items) == 2 or (base.kind == "{}" and len(base.items) > 1))
    fonts = ("blackboard", "bold", "upright", "") if is_letter(base, "R", r"\Re") else ("blackboard", "bold")
    return isinstance(base, tree.Symbol) and base.name in _KINDS and base.font in fonts


def has_constraints(space: Node) -> bool:
    base, sign, _ = _split_space(space)
    return bool(sign) or not is_letter(base, "R", r"\Re", "N", "Z")


def elaborate_space(context: Context, space: Node) -> tuple[Shape, Kind]:
    if not is_space(space):
        raise ElaborationError(f"`{to_latex(space)}` is not a set that is understood", space)
    base, sign, dimensions = _split_space(space)
    shape = elaborate_shape(context, dimensions) if dimensions else SCALAR
    if is_letter(base, "S"):
        shape = Shape(shape.rows, shape.rows)
    if isinstance(base, tree.Symbol):
        kind = Kind.INTEGER if base.name == "N" and sign in ("0", r"\ge0") else _KINDS[base.name]
    else:
        assert isinstance(base, tree.Bracket)
        kind = Kind.INTEGER if any(map(is_ellipsis, base.items)) else Kind.REAL
    if kind is not Kind.REAL and shape != SCALAR:
        raise ElaborationError("vectors of whole numbers are not supported", space)
    return shape, kind


def elaborate_membership(context: Context, term: Term, space: Node) -> list[Claim]:
    """Return the claims, other than its shape, that follow from `term` being in `space`."""
    build.require_same_shape(term, build.zero(elaborate_space(context, space)[0]), "match")
    base, sign, _ = _split_space(space)
    if is_letter(base, "S"):
        properties = {"": "symmetric", "+": "positive semidefinite", "++": "positive definite"}
    elif isinstance(base, tree.Symbol):
        properties = {"": "", **dict.fromkeys(("+", "0", r"\ge0"), "nonnegative")}
        properties |= dict.fromkeys(("++", ">0"), "positive")
    else:
        assert isinstance(base, tree.Bracket)
        entry, scope = quantify_entries(term)
        return [Relation(*relation, scope) for relation in _iter_member_relations(context, entry, base)]
    if sign not in properties:
        raise ElaborationError(f"`{to_latex(space)}` is not a set that is understood", space)
    return [Property(term, properties[sign])] if properties[sign] else []


def quantify_entries(term: Term) -> tuple[Term, Scope]:
    if term.scalar:
        return term, Scope()
    one = build.number(1)
    indices = [
        one if size == ONE else build.index(name) for name, size in zip(("r", "c"), term.shape, strict=True)
    ]
    spans = zip(indices, term.shape, strict=True)
    return build.entry(term, *indices), Scope(
        tuple(Range(index, one, build.size(n)) for index, n in spans if n != ONE)
    )


def _iter_member_relations(
    context: Context, term: Term, members: tree.Bracket
) -> Iterator[tuple[Term, str, Term]]:
    if members.kind != "{}":
        for end, item, signs in zip(members.kind, members.items, ((">", ">="), ("<", "<=")), strict=False):
            if not (limit := context.elaborate_scalar(item)).free and build.INFINITY in limit.walk():
                continue
            yield term, signs[end in "[]"], limit
    elif any(map(is_ellipsis, members.items)):
        yield term, ">=", scripts.elaborate_index(context, members.items[0])
        if not is_ellipsis(members.items[-1]):
            yield term, "<=", scripts.elaborate_natural(context, members.items[-1])
    else:
        differences = [build.subtract(term, context.elaborate_scalar(item)) for item in members.items]
        yield reduce(build.multiply, differences), "=", build.number(0)
