"""Elaboration of integrals over intervals, regions and vectors, and against measures."""

from bvsym.elaboration.expressions import binders, events
from bvsym.elaboration.expressions.binders import BodyBuilder
from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Property, Relation
from bvsym.terms.term import Kind, Op, Symbol, Term

_ONE = build.number(1)
_REAL_LINE = build.negate(build.INFINITY), build.INFINITY
_PROBABILITY_MEASURES = ("P", "Q", "F", "G", "p", "q")


def elaborate_integral(context: Context, node: tree.Integral) -> Term:
    return integrate(context, node.binding, lambda _: context.elaborate_value(node.body), node.measure)


def integrate(
    context: Context, binding: tree.Binding, build_body: BodyBuilder, measure: Node | None = None
) -> Term:
    """Build the integral of `build_body` over `binding`, against `measure` or else Lebesgue measure."""
    name, variable = binders.create_bound_variable(context, binding.variable, scalar=True)
    if measure or not variable.scalar:
        return _integrate_against_measure(context, binding, name, variable, build_body, measure)
    limits, region = _elaborate_limits(context, binding, name, variable)
    with binders.bind_variable(context, name, variable, limits or _REAL_LINE):
        guards = [events.elaborate_event(context, region)] if region else []
        body = binders.capture_namesakes(
            build.multiply(*guards, build_body(variable)), variable.data.name, variable
        )
    binders.assume_constants(context, body, variable, binding.variable)
    return build.integral(body, variable, *(limits or _REAL_LINE))


def _elaborate_limits(
    context: Context, binding: tree.Binding, name: Name, variable: Term
) -> tuple[tuple[Term, Term] | None, Node | None]:
    """Return the limits of an integral over a real variable, and a condition that restricts it further."""
    domain = binding.domain
    if binding.start is not None and binding.stop is not None:
        return (context.elaborate_scalar(binding.start), context.elaborate_scalar(binding.stop)), None
    if (
        isinstance(domain, tree.Relation)
        and domain.signs == (r"\in",)
        and domain.operands[0] == binding.variable
    ):
        domain = domain.operands[1]
    elif domain == binding.variable:
        domain = None
    if domain is None and name in context.usage.antiderivative_variables:
        start = build.symbol(Symbol(f"{{{variable.data.name}}}_0"))
        context.record.constant_variables[end := context.elaborate_scalar(binding.variable)] = None
        return (start, end), None
    if domain is None and name in context.density_supports:
        context.record_assumption(
            f"an integral with no limits runs over the support of the density of {name}"
        )
        return context.density_supports[name], None
    domain = domain or context.usage.domains.get(name)
    if domain is None:
        context.record_assumption("an integral with no limits runs over the real line")
        return None, None
    if isinstance(domain, tree.Relation | tree.Listing):
        return None, domain
    if isinstance(domain, tree.Bracket) and len(domain.items) == 2 and domain.kind != "{}":
        return (context.elaborate_scalar(domain.items[0]), context.elaborate_scalar(domain.items[1])), None
    if _is_real_space(domain):
        return None, None
    if isinstance(domain, tree.Scripted) and _is_real_space(domain.base) and "+" in to_latex(domain):
        return (build.number(0), build.INFINITY), None
    if isinstance(domain, tree.Binary):
        return None, tree.Relation(domain.token, (binding.variable, domain), (r"\in",))
    label = binders.count_set(context, domain)[0]
    context.record_assumption(f"{to_latex(domain)} is an interval")
    low, high = (
        build.symbol(Symbol(rf"\{end} {label.template}"), *label.arguments) for end in ("inf", "sup")
    )
    binders.record_quantified_claim(context, Relation(low, "<", high))
    return (low, high), None


def _is_real_space(domain: Node) -> bool:
    return names.is_letter(domain, "R") and getattr(domain, "font", "") == "blackboard"


def _integrate_against_measure(
    context: Context,
    binding: tree.Binding,
    name: Name,
    variable: Term,
    build_body: BodyBuilder,
    measure: Node | None,
) -> Term:
    """Build an integral as a weighted sum over unspecified nodes.

    By Richter's theorem, some such sum with positive weights gives the exact integrals of any finite set of
    integrable functions, so what is proved of all such sums holds for the measure.
    """
    token, domain = binding.variable.token, binding.domain
    if binding.start and binding.stop:
        domain = tree.Bracket(token, "[]", (binding.start, binding.stop))
    elif (
        isinstance(domain, tree.Relation)
        and domain.signs == (r"\in",)
        and domain.operands[0] == binding.variable
    ):
        domain = domain.operands[1]
    if domain == binding.variable or (
        isinstance(domain, tree.Scripted) and not domain.sub and _is_real_space(domain.base)
    ):
        context.absorb(domain)
        domain = None
    region = domain if isinstance(domain, tree.Relation | tree.Listing) else None
    space = domain if domain and not region else tree.Symbol(token, r"\Omega")
    nodes = tree.Scripted(
        token, tree.Bracket(token, "", (space,)), measure or tree.Symbol(token, r"\mathrm{Leb}")
    )
    enumeration = binders.enumerate_set(context, name, nodes, Kind.REAL, variable.shape)
    label = enumeration.label
    weight = build.symbol(Symbol(rf"w({label.shift_slots(1)})_{{#1}}"), enumeration.index, *label.arguments)
    with binders.bind_element(context, name, enumeration) as element:
        guards = [events.elaborate_event(context, region)] if region else []
        body = binders.capture_namesakes(build.multiply(*guards, build_body(element)), name.template, element)
        binders.record_quantified_claim(context, Property(weight, "positive"))
    context.record_assumption("the integrals converge absolutely")
    calls = (part for part in body.walk() if part.op is Op.SYMBOL and part is not element.unwrapped)
    # An explicit integrand has a definite value under a definite measure, which a generic sum cannot refute.
    context.record.is_inexact |= bool(domain and measure) or not any(
        enumeration.index.data in call.free for call in calls
    )
    if measure and not domain and names.is_letter(getattr(measure, "base", measure), *_PROBABILITY_MEASURES):
        context.record_assumption(f"{to_latex(measure)} is a probability distribution")
        mass = build.summation(weight, enumeration.index, _ONE, enumeration.count)
        binders.record_quantified_claim(context, Relation(mass, "=", _ONE))
    total = build.summation(build.multiply(weight, body), enumeration.index, _ONE, enumeration.count)
    differential = f"{to_latex(measure)}({name})" if measure else str(name)
    subscript = f"_{{{to_latex(space)}}}" if domain and not region else ""
    return build.named(rf"\int{subscript} \left(#1\right) \, d{differential}", total, body)
