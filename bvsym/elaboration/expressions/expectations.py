"""Elaboration of expectations, variances and probabilities, including their subscripts."""

from dataclasses import replace

from bvsym.elaboration.expressions import binders, density_averages, scripts
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.expressions.distributions import elaborate_distribution, get_distribution_name
from bvsym.elaboration.expressions.events import (
    elaborate_conditions,
    elaborate_event,
    elaborate_source,
    iter_random_symbols,
)
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.usage import list_averaged_identifiers
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.latex import to_latex as term_to_latex
from bvsym.terms.shapes import ONE, Shape
from bvsym.terms.term import Kind, Op, Symbol, Term

_OPERAND_COUNTS = {"covariance": (1, 2), "correlation": (2,)}
_OPERATOR_LATEX = {
    "expectation": r"\mathbb{E}",
    "probability": r"\mathbb{E}",
    "variance": r"\mathrm{Var}",
    "covariance": r"\mathrm{Cov}",
    "correlation": r"\mathrm{Corr}",
}
_DISTRIBUTION_LETTERS = ("p", "q", "P", "Q", "F", r"\theta", r"\pi", r"\mu", r"\beta")
_COUNTER_LETTERS = "ijknt"  # in a subscript, these name a sample size or a time
_GENERIC_LABELS = ("P", "F", "f", r"\theta")  # these can name any distribution


def elaborate_moment(context: Context, operator: str, head: Node, operand: tree.Bracket) -> Term:
    """Elaborate an expectation, a variance, a covariance, a correlation or a probability."""
    sub, sup = (head.sub, head.sup) if isinstance(head, tree.Scripted) else (None, None)
    while (
        len(operand.items) == 1 and not operand.given and isinstance(inner := operand.items[0], tree.Bracket)
    ):
        if inner.kind not in ("()", "[]") or not inner.given:
            break
        operand = inner
    if operator != "probability" and len(operand.items) not in _OPERAND_COUNTS.get(operator, (1,)):
        raise ElaborationError(f"this {operator} has {len(operand.items)} operands", operand)
    # A superscript other than a power, as in E^*, E^Q or E', names a distribution.
    power = sup if isinstance(sup, tree.Number) or _is_matrix_operation(sup) else None
    labels = [sup] if sup and not power else []
    if isinstance(head, tree.Scripted) and head.primes:
        labels.append(tree.Symbol(head.token, r"\prime" * head.primes))
    average = None if labels else density_averages.elaborate_average(context, operator, sub, operand)
    if average and average[1]:
        term = average[0]
        if operator != "probability":
            written = tree.Product(
                head.token, (replace(head, sup=None) if isinstance(head, tree.Scripted) else head, operand)
            )
            label = binders.make_label(context, [written], lambda _: False)
            term = build.named(label.template, term, *label.arguments)
    else:
        term = _build_moment(context, operator, sub, operand, labels)
        if average:
            density_averages.record_average(context, term, average[0])
    return scripts.apply_superscript(context, term, 0, power)


def _is_matrix_operation(sup: Node | None) -> bool:
    return names.is_letter(sup, "T", r"\top") or isinstance(sup, tree.Sum | tree.Quotient | tree.Binary)


def _build_moment(
    context: Context, operator: str, sub: Node | None, operand: tree.Bracket, labels: list[Node]
) -> Term:
    if operator == "probability":
        operands = [elaborate_event(context, replace(operand, kind="()", given=()))]
    else:
        operands = [context.elaborate_value(item) for item in operand.items]
    context.inference.record_random_operands(*operands)
    split = (
        0
        if operand.divider != "|"
        else len(operand.given)
        if operand.condition_start is None
        else operand.condition_start
    )
    conditions, parameters = operand.given[:split], operand.given[split:]
    if operand.divider != "|" and operand.condition_start is not None:
        parameters, conditions = (
            operand.given[: operand.condition_start],
            operand.given[operand.condition_start :],
        )
    stated = elaborate_conditions(context, conditions)
    constants = frozenset(item for item in conditions if item in context.record.absorbed)
    if constants and context.record.fixed_conditions.setdefault(tuple(operands), constants) != constants:
        values = tuple(item for item in conditions if item in constants)  # E[X | a] and E[X | b] differ
        labels.append(tree.Bracket(operand.token, "()", values))
    for item in parameters:
        is_event = isinstance(item, tree.Relation) and r"\sim" not in item.signs
        if not is_event and _is_declared_variable(context, item):
            raise ElaborationError(
                f"a random variable after `{operand.divider}` is ambiguous: write a bar or a comma", item
            )
        if not (is_event and (indicator := elaborate_event(context, item)).random):
            labels.append(item)
        elif operator in ("expectation", "probability"):  # E[X; A] is the mean of X on the event A
            operands = [build.multiply(operands[0], indicator)]
        else:
            raise ElaborationError(
                f"an event after `{operand.divider}` is not supported in a {operator}", item
            )
    fixed = _find_fixed_variables(context, sub, operands, labels) if sub else []
    given = list(dict.fromkeys([*stated, *fixed]))
    head = _OPERATOR_LATEX[operator] + (f"_{{{to_latex(sub)}}}" if sub else "")
    term = _apply_operator(
        context, operator, head, operands, given, len(stated), operand, has_subscript=bool(sub)
    )
    context.absorb(*labels)
    return _apply_labels(context, term, labels, operands, given) if labels else term


def _apply_operator(
    context: Context,
    operator: str,
    head: str,
    operands: list[Term],
    given: list[Term],
    stated_count: int,
    node: Node,
    has_subscript: bool,
) -> Term:
    """Build the moment. It prints as `head` with the operands and the first `stated_count` conditions."""
    first_slot = 2 if operator in ("expectation", "probability") else 3
    conditions = ", ".join(f"#{slot}" for slot in range(first_slot, first_slot + stated_count))
    arguments = ("#1, #2" if len(operands) == 2 else "#1") + (rf" \mid {conditions}" if conditions else "")
    template = f"{head}[{arguments}]" if has_subscript else None
    if operator in ("expectation", "probability"):
        return build.expectation(operands[0], *given, template=template)
    if any(part.shape.columns != ONE and not list_size_variables(part.shape.columns) for part in operands):
        # Authors differ on the variance of a matrix, and even on its shape.
        shape = Shape(context.sizes.get_size((id(node), 0)), context.sizes.get_size((id(node), 1)))
        return build.opaque(r"\mathrm{Cov}#1", shape, build.group(*operands), *given)
    if operator != "correlation":
        return build.covariance(operands[0], operands[-1], *given, template=template)
    deviations = (build.function("sqrt", build.covariance(part, part, *given)) for part in operands)
    quotient = build.divide(build.covariance(operands[0], operands[1], *given), build.multiply(*deviations))
    return build.named(f"{head}({arguments})", quotient, *operands, *given[:stated_count])


def _apply_labels(
    context: Context, term: Term, labels: list[Node], operands: list[Term], given: list[Term]
) -> Term:
    """Return the moment `term` under the distribution that `labels` name.

    Under a distribution other than the ambient one, each variable is replaced by a copy with no hypotheses.
    """
    distributions = [
        x.operands[-1] if isinstance(x, tree.Relation) and x.signs == (r"\sim",) else x for x in labels
    ]
    label = binders.make_label(context, distributions, lambda part: part.literal in context.usage.variables)
    if label.arguments:
        return build.opaque(f"{{#1}}_{{{label.shift_slots(1)}}}", term.shape, term, *label.arguments)
    fixed = {symbol for condition in given if condition.op is not Op.EVENT for symbol in condition.free}
    events = [condition for condition in given if condition.op is Op.EVENT]
    symbols = {symbol for part in (*operands, *events) for symbol in part.free if symbol.random} - fixed
    copies = {
        symbol: replace(symbol, name=f"{{{symbol.name}}}^{{[{label.template}]}}")
        for symbol in symbols
        if not _is_ambient(context, symbol, distributions, label.template)
    }
    for relation in labels:
        if isinstance(relation, tree.Relation) and relation.signs == (r"\sim",):
            _record_distribution(context, relation, copies)
    context.record.is_inexact |= bool(copies)
    return _rename_symbols(term, copies)


def _is_ambient(context: Context, symbol: Symbol, distributions: list[Node], label: str) -> bool:
    """Return whether `distributions` name the distribution of `symbol` that the hypotheses describe."""
    known = {**context.usage.distributions, **context.symbol_table.distributions}
    stated = next((node for name, node in known.items() if name.template == symbol.name), None)
    if len(distributions) == 1 and stated == distributions[0]:
        return True
    if stated is not None:
        parameters = {x.literal for x in names.iter_identifiers(stated)}
        for identifier in map(parse_identifier, distributions):
            is_generic = (
                identifier
                and identifier.literal == identifier.root
                and identifier.root.letter in _GENERIC_LABELS
            )
            if not identifier or not (
                identifier.literal in parameters or (is_generic and not identifier.root.accents)
            ):
                return False
    elif any(_names_other_distribution(context, node) for node in distributions):
        return False
    return context.symbol_table.ambient_labels.setdefault(symbol, label) == label


def _names_other_distribution(context: Context, label: Node) -> bool:
    """Return whether `label` marks a distribution as different from the ambient one, as 0, *, n and Q do."""
    if isinstance(label, tree.Number | tree.Relation | tree.Sum | tree.Bracket):
        return True
    if names.is_letter(label, "*", r"\prime", *_COUNTER_LETTERS):
        return True
    is_plain = (identifier := parse_identifier(label)) and identifier.literal == identifier.root
    is_second = names.is_letter(label, "q", "Q") or (not is_plain and _is_distribution_letter(label))
    return is_second and "plain moment" in context.usage.features


def _rename_symbols(term: Term, copies: dict[Symbol, Symbol]) -> Term:
    renamed: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if part not in renamed and not copies.keys().isdisjoint(part.free):
            data = copies.get(part.data, part.data) if part.op is Op.SYMBOL else part.data
            renamed[part] = Term(part.op, tuple(map(visit, part.args)), data, part.shape)
        return renamed.get(part, part)

    return visit(term)


def _record_distribution(context: Context, relation: tree.Relation, copies: dict[Symbol, Symbol]) -> None:
    if get_distribution_name(relation.operands[1]) and parse_identifier(relation.operands[0]):
        subject = context.elaborate_value(relation.operands[0])
        if not subject.random:
            raise ElaborationError(f"`{term_to_latex(subject)}` is declared not to be random", relation)
        context.record.claims[
            elaborate_distribution(context, _rename_symbols(subject, copies), relation.operands[1])
        ] = None


def _find_fixed_variables(
    context: Context, sub: Node, operands: list[Term], labels: list[Node]
) -> list[Term]:
    """Return the variables that `sub` conditions on, and append to `labels` what names a distribution."""
    stated: list[Term] = []
    if isinstance(sub, tree.Bracket) and sub.given:
        stated, sub = elaborate_conditions(context, sub.given), tree.Listing(sub.token, sub.items)
    listed = [] if names.is_word(sub) else [identifier.node for identifier in list_averaged_identifiers(sub)]
    free_names = {symbol.name for operand in operands for symbol in operand.free}
    listed = [x for x in listed if to_latex(x) in free_names or not names.is_letter(x, *_COUNTER_LETTERS)]
    sources = [elaborate_source(context, node) for node in listed]
    for node, source in zip(listed, sources, strict=True):
        is_parameter = (
            _is_distribution_letter(node) or to_latex(node).startswith("\\") or names.is_letter(node, "n")
        )
        if not (source.random or is_parameter) and to_latex(node) in free_names:
            raise ElaborationError(
                f"`{to_latex(node)}` is not random, so an average over it is not supported", node
            )
    averaged = list(iter_random_symbols(*sources))
    inside = list(iter_random_symbols(*operands))
    averaged_symbols = {part.data for part in averaged}
    absent = averaged_symbols - {part.data for part in inside}
    implicit = [symbol for symbol in absent if not _has_explicit_dependents(context, symbol)]
    items = names.get_items(sub)
    labels += (item for item in items if isinstance(item, tree.Relation) and item.signs == (r"\sim",))
    is_equation = any(map(_is_restriction, items))
    if is_equation and averaged and len(implicit) < len(averaged_symbols):
        raise ElaborationError("an event in a subscript is ambiguous: write it after a bar", sub)
    names_distribution = all(map(_is_distribution_letter, listed)) and all(
        x in context.inference.names for x in implicit
    )
    is_parameter_only = (
        absent == averaged_symbols
        and all(map(_is_distribution_letter, listed))
        and all(
            x in context.inference.names and context.inference.names[x] not in context.usage.names
            for x in absent
        )
        and not any(x.name in part.data.name for x in absent for part in inside)
    )
    if (
        is_equation
        or not averaged
        or is_parameter_only
        or (len(implicit) == len(averaged_symbols) and names_distribution)
    ):
        labels += [] if labels else [sub]
        return stated
    for part in inside:
        if part.data in averaged_symbols and not any(
            x is part or not x.args for x in averaged if x.data == part.data
        ):
            raise ElaborationError(
                f"an average over one member, with `{term_to_latex(part)}` fixed, is not supported", sub
            )
    others = list(dict.fromkeys(part.data for part in inside if part.data not in averaged_symbols))
    # A variable that the operand does not show, such as a data set, acts through those that it does.
    dependents = (
        [x for x in others if _may_depend_implicitly(context, x, is_unmarked=bool(implicit))]
        if absent
        else []
    )
    is_marked = any(x.root in context.usage.scripts for x in map(parse_identifier, listed) if x)
    if others and len(absent) == len(averaged_symbols) and not is_marked:
        # Some authors condition on the variable in the subscript.
        context.record.is_inexact |= any(
            symbol.kind is Kind.REAL and symbol.name.isalpha() for symbol in absent
        )
    sources_by_symbol = context.record.implicit_sources
    if any(
        sources_by_symbol.setdefault(x, averaged_symbols).isdisjoint(averaged_symbols) for x in dependents
    ):
        labels.append(tree.Bracket(sub.token, "()", (sub,)))  # E_S[X] and E_T[X] are different means
        return stated
    if dependents:
        context.record_assumption(
            f"{', '.join(sorted(map(_format_symbol, dependents)))} depends only on {to_latex(sub)}"
        )
    return [*stated, *(build.symbol(symbol) for symbol in others if symbol not in dependents)]


def _format_symbol(symbol: Symbol) -> str:
    return term_to_latex(build.symbol(symbol))


def _find_name(context: Context, symbol: Symbol) -> Name | None:
    declared = (name for name in context.symbol_table.entries if name.template == symbol.name)
    return context.inference.names.get(symbol) or next(declared, None)


def _has_explicit_dependents(context: Context, symbol: Symbol) -> bool:
    """Return whether the author marks what depends on `symbol`, as in g^{(D)}, or uses it as a value."""
    name, usage = _find_name(context, symbol), context.usage
    if (
        name is None
        or name in usage.names
        or name.root in usage.scripts
        or name.root in context.enclosing.section.scripts
    ):
        return True
    return symbol.kind is not Kind.OBJECT and symbol not in context.inference.names and not name.is_capital


def _is_distribution_letter(node: Node) -> bool:
    identifier = parse_identifier(node)
    return bool(
        identifier
        and (
            identifier.root.letter in _DISTRIBUTION_LETTERS
            or (identifier.root.letter == "H" and identifier.sub)
        )
    )


def _may_depend_implicitly(context: Context, symbol: Symbol, is_unmarked: bool) -> bool:
    """Return whether `symbol` may depend on an averaged variable that its name does not show.

    An estimator may in any case. Other symbols may if the author marks no dependence, as `is_unmarked` says.
    """
    name = _find_name(context, symbol)
    if name is None or name in context.usage.averaged:
        return False
    return is_unmarked or ("hat" in name.accents and "#" not in name.sub + name.sup)


def _is_declared_variable(context: Context, node: Node) -> bool:
    """Return whether `node` is a Latin capital that names a random variable, and so is not a parameter."""
    if not isinstance(node, tree.Symbol) or node.font or node.name not in ("X", "Y", "Z", "U", "V", "W"):
        return False
    return context.elaborate(node).random


def _is_restriction(item: Node) -> bool:
    r"""Return whether the subscript `item` is an event, unlike `x \sim p` and `x \in \mathcal{X}`."""
    if not isinstance(item, tree.Relation) or item.signs[0] == r"\sim":
        return False
    return item.signs[0] != r"\in" or names.is_letter(item.operands[1], "A", "B", "C")
