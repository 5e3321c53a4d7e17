"""The conventional meanings of a bar, s_x, sigma_X and Bias in statistics. Each is a default assumption."""

from dataclasses import replace

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name
from bvsym.elaboration.symbols.symbol_table import Variable
from bvsym.syntax import to_latex as syntax_to_latex
from bvsym.syntax import tree
from bvsym.terms import build
from bvsym.terms.latex import to_latex
from bvsym.terms.shapes import ONE, Size
from bvsym.terms.term import Term

_DATA_LETTERS = frozenset("xyzXYZ")
_ONE, _INDEX = build.number(1), build.index("i")


def elaborate_conventional_symbol(context: Context, identifier: Identifier) -> Term | None:
    root = identifier.root
    if identifier.label or identifier.primes:
        return None
    parts = [] if identifier.sub is None else names.split_indices(identifier.sub)
    letters = [part for part in parts if isinstance(part, tree.Symbol)]
    if root.accents[-1:] == ("bar",):
        return _elaborate_sample_mean(context, identifier)
    if root != Name(root.letter) or len(letters) != len(parts) or len(letters) not in (1, 2):
        return None
    if root.letter == "s":
        return _elaborate_sample_covariance(context, identifier, letters)
    return (
        _elaborate_population_moment(context, identifier, letters)
        if root.letter in (r"\sigma", r"\mu")
        else None
    )


def elaborate_bias(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    r"""Elaborate Bias(\hat f) as E[\hat f] - f."""
    if identifier.symbol.name.lower() != "bias" or identifier.sub or bracket.given or len(bracket.items) != 1:
        return None
    estimate = bracket.items[0]
    target = _strip_hat(estimate)
    if target is None or not context.request_conventions():
        return None
    mean = tree.Apply(estimate.token, "expectation", tree.Symbol(estimate.token, "E", "blackboard"), bracket)
    context.absorb(identifier.symbol)
    context.record_assumption(
        f"the bias is measured from {to_latex(truth := context.elaborate_value(target))}"
    )
    return scripts.apply_superscript(
        context, build.subtract(context.elaborate_value(mean), truth), 0, identifier.operation
    )


def _strip_hat(node: tree.Node) -> tree.Node | None:
    if (
        isinstance(node, tree.Product)
        and len(node.factors) == 2
        and names.get_argument_bracket(node.factors[1])
    ):
        head = _strip_hat(node.factors[0])
        return head and replace(node, factors=(head, node.factors[1]))
    return replace(node, accents=()) if isinstance(node, tree.Symbol) and node.accents == ("hat",) else None


def elaborate_member(context: Context, letter: tree.Symbol, index: Term) -> Term:
    with context.bind_names({Name("i"): index}, replace_scope=True):
        return context.elaborate_value(tree.Scripted(letter.token, letter, tree.Symbol(letter.token, "i")))


def _get_family_size(context: Context, letter: tree.Symbol) -> Size | None:
    """Return the number of members of the family `letter`, or None if it is not a family."""
    member = Identifier(letter).root._replace(sub="#")
    entry = context.symbol_table.entries.get(member)
    if isinstance(entry, Variable) and len(entry.domain) == 1 and entry.domain[0][0] == ONE:
        return entry.domain[0][1]
    root = Identifier(letter).root
    if (
        root in context.usage.names
        and root not in context.bound
        and member not in context.symbol_table.entries
    ):
        if context.inference.has_arrays:
            vector = context.elaborate_value(letter)
            if vector.shape.columns == ONE != vector.shape.rows:
                return _name_length(context, vector.shape.rows, letter)
        elif "bare sum" in context.usage.features:
            return _name_length(context, None, letter)
    for usage in (context.usage, context.enclosing.section):
        span = usage.ranges.get(member)
        if span and span.stop and names.is_number(span.start, "1"):
            with context.bind_names({}, replace_scope=True):
                return scripts.elaborate_size(context, span.stop) if context.options.use_conventions else ONE
    if member in context.usage.names and Name("n") in context.usage.names:  # a sum with no limits runs to n
        with context.bind_names({}, replace_scope=True):
            return (
                scripts.elaborate_size(context, tree.Symbol(letter.token, "n"))
                if context.options.use_conventions
                else ONE
            )
    return None


def _name_length(context: Context, length: Size | None, node: tree.Node) -> Size:
    """Return `length`, or n if it is not known yet."""
    if not context.options.use_conventions or (length and not list_size_variables(length)):
        return length or ONE
    with context.bind_names({}, replace_scope=True):
        count = scripts.elaborate_size(context, tree.Symbol(node.token, "n"))
    context.sizes.unify_sizes([(length or count, count)])
    return count


def _define_by_convention(
    context: Context, identifier: Identifier, meaning: str, body: Term, square: bool = False
) -> Term:
    name = identifier.literal.template
    context.record_assumption(
        f"{name}{'^2' * square} is {meaning}", f"define {name}{'^2' * square} = {to_latex(body)}"
    )
    if square and names.is_number(identifier.operation, "2"):
        return build.named(name + "^2", body)
    term = build.named(name, build.function("sqrt", body) if square else body)
    return scripts.apply_superscript(context, term, 0, identifier.operation)


def _elaborate_sample_mean(context: Context, identifier: Identifier) -> Term | None:
    letter = replace(identifier.symbol, accents=identifier.symbol.accents[:-1])
    count = _get_family_size(context, letter)
    if (
        count is None
        or not context.request_conventions()
        or (identifier.sub and names.format_label(identifier.sub) != str(count))
    ):
        return None
    total = build.summation(elaborate_member(context, letter, _INDEX), _INDEX, _ONE, build.size(count))
    meaning = f"the mean of the {Identifier(letter).root._replace(sub='#')}"
    return _define_by_convention(context, identifier, meaning, build.divide(total, build.size(count)))


def _elaborate_sample_covariance(
    context: Context, identifier: Identifier, letters: list[tree.Symbol]
) -> Term | None:
    counts = {_get_family_size(context, letter) for letter in letters}
    if len(counts) != 1 or (count := counts.pop()) is None or not context.request_conventions():
        return None
    first, last = (
        build.subtract(
            elaborate_member(context, x, _INDEX),
            context.elaborate_value(replace(x, accents=(*x.accents, "bar"))),
        )
        for x in (letters[0], letters[-1])
    )
    total = build.summation(build.multiply(first, last), _INDEX, _ONE, build.size(count))
    body = build.divide(total, build.subtract(build.size(count), _ONE))
    meaning = f"the sample {'co' * (len(letters) - 1)}variance, with divisor {count} - 1"
    return _define_by_convention(context, identifier, meaning, body, square=len(letters) == 1)


def _elaborate_population_moment(
    context: Context, identifier: Identifier, letters: list[tree.Symbol]
) -> Term | None:
    mean = identifier.root.letter == r"\mu"
    if any(Identifier(letter).root not in context.usage.randoms for letter in letters) or (
        mean and len(letters) > 1
    ):
        return None
    if not context.request_conventions():
        return None
    first, last = context.elaborate_value(letters[0]), context.elaborate_value(letters[-1])
    if mean:
        return _define_by_convention(context, identifier, "a mean", build.expectation(first))
    meaning = f"a {'co' * (len(letters) - 1)}variance"
    return _define_by_convention(
        context, identifier, meaning, build.covariance(first, last), square=len(letters) == 1
    )


def elaborate_accented(context: Context, node: tree.Node) -> Term:
    r"""Elaborate `\overline{x y}` or `\overline{x^2}` as a mean over the observations of each letter."""
    if not isinstance(node, tree.Accented) or node.accent != "bar":
        raise ElaborationError(f"the accent over `{syntax_to_latex(node)}` is not supported", node)
    token, total = node.token, sum_observations(node.base)
    if total is None:
        raise ElaborationError(f"the bar over `{syntax_to_latex(node.base)}` is not a recognised mean", node)
    count = tree.Symbol(token, "n")
    context.record_assumption(f"{syntax_to_latex(node)} is a mean over n observations")
    return build.named(syntax_to_latex(node), context.elaborate(tree.Quotient(token, total, count)))


def sum_observations(body: tree.Node) -> tree.Reduction | None:
    """Return the sum of `body` over n observations of its data letters, or None if it has none."""
    token = body.token
    index, count = tree.Symbol(token, "i"), tree.Symbol(token, "n")
    symbols = [x.node for x in names.iter_identifiers(body) if isinstance(x.node, tree.Symbol)]
    letters = [
        x
        for x in symbols
        if names.format_label(replace(x, accents=())) in _DATA_LETTERS and "bar" not in x.accents
    ]
    members = names.replace_nodes(body, {letter: tree.Scripted(token, letter, index) for letter in letters})
    binding = tree.Binding(index, tree.Number(token, "1"), count)
    return tree.Reduction(token, "sum", (binding,), (), members) if letters else None
