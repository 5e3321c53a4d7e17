"""Translation of a description in words into the relations and properties that it states."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bvsym.elaboration.expressions.distributions import get_distribution_name
from bvsym.elaboration.prose.phrases import Description
from bvsym.elaboration.prose.words import make_formula
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.elaboration.symbols.usage import is_transposed
from bvsym.syntax import read_expression, to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms.claims import MATRIX_PREDICATES


class Subject(NamedTuple):
    """A described expression. `bindings` give the range of the index of a family."""

    node: Node
    bindings: tuple[tree.Binding, ...] = ()
    is_family: bool = False
    is_array: bool = False


# In a template, #1 is the subject and #2 the value of an attribute.
_PROPERTY_TEMPLATES = {
    "skew": r"#1^\top = -#1",
    "negative": "#1 < 0",
    "orthonormal columns": r"#1^\top #1 = I",
    "orthonormal rows": r"#1 #1^\top = I",
    "identity": "#1 = I",
}
_LINK_TEMPLATES = {
    "uncorrelated with": r"\mathrm{Cov}(#1, #2) = 0",
    "orthogonal to": r"#1^\top #2 = 0",
    "copy of": r"#1 \perp #2; \mathbb{E}[#1] = \mathbb{E}[#2]; \mathrm{Var}(#1) = \mathrm{Var}(#2)",
}
_DISTRIBUTION_TEMPLATES: dict[tuple[str, ...], str] = {  # by name and attributes
    ("uniform", "interval"): r"\mathrm{Uniform} #2",
    ("bernoulli", "parameter"): r"\mathrm{Bernoulli}(#2)",
    ("bernoulli", "mean"): r"\mathrm{Bernoulli}(#2)",
    ("binomial", "parameter"): r"\mathrm{Binomial}(#2, #3)",
    ("beta", "parameter"): r"\mathrm{Beta}(#2, #3)",
    ("poisson", "parameter"): r"\mathrm{Poisson}(#2)",
    ("poisson", "rate"): r"\mathrm{Poisson}(#2)",
    ("poisson", "mean"): r"\mathrm{Poisson}(#2)",
    ("exponential", "rate"): r"\mathrm{Exp}(#2)",
    ("exponential", "mean"): r"\mathrm{Exp}(\frac{1}{#2})",
    ("exponential", "scale"): r"\mathrm{Exp}(\frac{1}{#2})",
    ("gamma", "shape", "rate"): r"\mathrm{Gamma}(#2, #3)",
    ("gamma", "shape", "scale"): r"\mathrm{Gamma}(#2, \frac{1}{#3})",
}
_REPARAMETRIZATIONS = {
    ("gamma", "scale"): r"\frac{1}{#1}",
    ("exponential", "scale"): r"\frac{1}{#1}",
    ("exponential", "mean"): r"\frac{1}{#1}",
    ("normal", "deviation"): "#1^2",
    ("normal", "precision"): "#1^{-1}",
}


def instantiate_template(template: str, *arguments: Node) -> Node:
    """Parse the LaTeX `template` with `arguments` in place of #1, #2, and so on."""
    for number, argument in enumerate(arguments, 1):
        identifier, text = names.parse_identifier(argument), to_latex(argument)
        is_atomic = isinstance(argument, tree.Number) or (identifier and not identifier.operation)
        for mark in ("^", "_"):
            template = template.replace(
                f"#{number}{mark}", f"{{{text}}}{mark}" if is_atomic else f"({text}){mark}"
            )
        is_sum = isinstance(argument, tree.Sum) and f"#{number} I" in template
        template = template.replace(f"#{number}", f"({text})" if is_sum else f" {text} ")
    node = read_expression(make_formula(template, arguments[0].token))
    if not isinstance(node, Node):
        raise ValueError(node.message)
    return node


def _make_fact(template: str, subject: Subject, *values: Node, is_tentative: bool = False) -> Fact:
    relation = instantiate_template(template, subject.node, *values)
    line = subject.node.token.position.line
    return Fact(relation, to_latex(relation), line, bindings=subject.bindings, tentative=is_tentative)


def _make_property(subject: Subject, predicate: str, is_tentative: bool = False) -> Fact:
    verb = "has" if predicate.startswith("full") else "are" if predicate in ("iid", "independent") else "is"
    text, line = f"{to_latex(subject.node)} {verb} {predicate}", subject.node.token.position.line
    return Fact(subject.node, text, line, predicate, subject.bindings, tentative=is_tentative)


def extract_facts(description: Description, subjects: Sequence[Subject]) -> Iterator[Fact]:
    """Yield the facts that `description` states of `subjects`. Raise ValueError if one cannot be written."""
    for index, subject in enumerate(subjects):
        values = {
            attribute: nodes[index] if len(nodes) == len(subjects) else nodes[0]
            for attribute, nodes in description.attributes.items()
            if len(nodes) in (1, len(subjects))
        }
        yield from _extract_properties(description, subject)
        yield from _extract_named_distribution(description, subject)
        yield from _extract_moments(description, subject, values)
        for link, template in _LINK_TEMPLATES.items():
            for other in description.attributes.get(link, ()):
                if not names.is_ellipsis(other):
                    yield from (_make_fact(part, subject, other) for part in template.split(";"))
    yield from _extract_dependence(description, subjects)


def _extract_properties(description: Description, subject: Subject) -> Iterator[Fact]:
    properties = description.properties
    is_matrix = "matrix" in properties or (
        "vector" not in properties and any(letter.is_capital for letter in names.iter_letters(subject.node))
    )
    for meaning in sorted(properties):
        name, is_tentative = meaning.rstrip("?"), meaning.endswith("?")
        if "entries" in properties and name not in ("positive", "nonnegative"):
            continue
        if name == "negative" and "binomial" in properties:
            continue
        if name in _PROPERTY_TEMPLATES:
            yield _make_fact(_PROPERTY_TEMPLATES[name], subject, is_tentative=is_tentative)
        elif (
            name in MATRIX_PREDICATES
            and is_matrix
            and not ("random" in properties and "matrix" not in properties)
        ):
            if name != "orthogonal" or len(description.subjects) == 1 or "matrix" in properties:
                yield _make_property(subject, name, is_tentative)
        elif name in ("positive", "nonnegative", "nonzero"):
            if "matrix" not in properties or "entries" in properties:
                yield _make_property(subject, name, is_tentative)
        elif name in ("unit", "orthonormal") and "vector" in properties:
            yield _make_fact(r"#1^\top #1 = 1", subject, is_tentative=is_tentative)
        elif name == "ones":
            yield _make_fact(r"#1 = \mathbf{1}", subject)


def _extract_moments(description: Description, subject: Subject, values: dict[str, Node]) -> Iterator[Fact]:
    properties, token = description.properties, subject.node.token
    if description.formula and r"\sim" in description.formula.signs:
        values = {} if get_distribution_name(_get_right_side(description) or subject.node) else values
    mean = values.get("mean") or (tree.Number(token, "0") if "zero mean" in properties else None)
    variance = values.get("variance") or (tree.Number(token, "1") if "unit variance" in properties else None)
    if "deviation" in values:
        variance = instantiate_template("#1^2", values["deviation"])
    is_entrywise = "entries" in properties or (
        subject.is_array and "noise" in properties and variance is not None
    )
    if is_entrywise or (subject.is_array and "unit variance" in properties):
        is_uncorrelated = (
            properties & {"iid", "independent", "uncorrelated"} or {"normal", "unit variance"} <= properties
        )
        is_vector = "matrix" not in properties
        variance = (
            instantiate_template("#1 I", variance) if variance and is_uncorrelated and is_vector else None
        )
        if mean and not names.is_number(mean, "0"):
            mean = instantiate_template(r"#1 \mathbf{1}", mean) if is_vector else None
    if "covariance" in values and len(description.subjects) != 2:
        variance = values["covariance"]
    if (distribution := values.get("distribution")) and "entries" not in properties:
        if isinstance(distribution, tree.Product | tree.Apply) and get_distribution_name(distribution):
            yield _make_fact(r"#1 \sim #2", subject, distribution)
    elif (
        mean
        and variance
        and "normal" in properties
        and ("entries" not in properties or "uncorrelated" not in properties)
    ):
        yield _make_fact(r"#1 \sim \mathcal{N}(#2, #3)", subject, mean, variance)
    else:
        if mean:
            yield _make_fact(r"\mathbb{E}[#1] = #2", subject, mean)
        if variance:
            yield _make_fact(r"\mathrm{Var}(#1) = #2", subject, variance)
    if subject.is_family and variance and (correlation := _get_correlation(values)):
        yield from _extract_pairwise(subject, r"\mathrm{Cov}(#1, #2) = #3 \cdot #4", correlation, variance)
    elif subject.is_family and (correlation := _get_correlation(values)):
        yield from _extract_pairwise(subject, r"\mathrm{Corr}(#1, #2) = #3", correlation)


def _extract_named_distribution(description: Description, subject: Subject) -> Iterator[Fact]:
    """Yield the distribution of a scalar that is, for example, "Poisson with rate $r$"."""
    attributes = description.attributes
    is_compound = len(description.properties & {"negative", *(key[0] for key in _DISTRIBUTION_TEMPLATES)}) > 1
    if subject.is_array or is_compound or (description.formula and description.formula.signs):
        return
    for (name, *roles), template in _DISTRIBUTION_TEMPLATES.items():
        values = [value for role in roles for value in attributes.get(role, ())]
        if (
            name in description.properties
            and attributes.keys() >= {*roles}
            and template.count("#") == len(values)
        ):
            if name != "uniform" or getattr(values[0], "kind", "{}") != "{}":
                yield _make_fact(rf"#1 \sim {template}", subject, *values)
            return


def _get_correlation(values: dict[str, Node]) -> Node | None:
    return values.get("pairwise correlation") or values.get("correlation")


def _extract_pairwise(subject: Subject, template: str, *values: Node) -> Iterator[Fact]:
    """Yield `template` for two distinct members #1 and #2 of the family `subject`."""
    member = subject.node
    if not isinstance(member, tree.Scripted) or not isinstance(index := member.sub, tree.Symbol):
        return
    if any(names.Name(index.name) in names.iter_letters(value) for value in values):
        return
    other = replace(index, name="j" if index.name != "j" else "k")
    fact = _make_fact(template, subject, replace(member, sub=other), *values)
    bindings = [binding for binding in subject.bindings if binding.variable == index] or [tree.Binding(index)]
    yield replace(
        fact,
        text=rf"{fact.text} for {index.name} \neq {other.name}",
        bindings=(bindings[0], replace(bindings[0], variable=other)),
        conditions=(tree.Relation(index.token, (index, other), (r"\neq",)),),
    )


def _extract_dependence(description: Description, subjects: Sequence[Subject]) -> Iterator[Fact]:
    if not subjects:
        return
    properties, nodes = description.properties, tuple(subject.node for subject in subjects)
    first, is_pair = subjects[0], len(subjects) == 2 and not subjects[0].is_family
    group = first._replace(node=tree.Listing(nodes[0].token, nodes) if len(nodes) > 1 else nodes[0])
    if others := description.attributes.get("independent of"):
        right = tree.Listing(others[0].token, others) if len(others) > 1 else others[0]
        for left in nodes if len(others) == 1 or len(nodes) == 1 else ():
            relation = tree.Relation(left.token, (left, right), (r"\perp",))
            yield Fact(relation, to_latex(relation), left.token.position.line)
    if "matrix" in properties and "entries" in properties:
        return
    for predicate in ("iid", "independent"):
        is_collection = len(nodes) > 1 or first.is_family or "entries" in properties
        if is_collection and properties & {predicate, f"{predicate}?"}:
            yield _make_property(group, predicate, predicate not in properties)
            break
    if "uncorrelated" in properties and first.is_family:
        for subject in subjects:
            yield from _extract_pairwise(subject, r"\mathrm{Cov}(#1, #2) = 0")
    for index, subject in enumerate(subjects if not first.is_family else ()):
        for other in nodes[index + 1 :]:
            if "uncorrelated" in properties and "entries" not in properties:
                yield _make_fact(_LINK_TEMPLATES["uncorrelated with"], subject, other)
            if properties & {"orthogonal", "orthonormal"} and "vector" in properties:
                yield _make_fact(_LINK_TEMPLATES["orthogonal to"], subject, other)
    for attribute, operator in (("covariance", "Cov"), ("correlation", "Corr")):
        if is_pair and len(values := description.attributes.get(attribute, ())) == 1 and not first.is_array:
            yield _make_fact(rf"\mathrm{{{operator}}}(#1, #2) = #3", first, nodes[1], values[0])


def _get_right_side(description: Description) -> Node | None:
    side = description.formula.chains[0].sides[-1].tree if description.formula else None
    return side if isinstance(side, Node) else None


def extract_factor_facts(product: Node, is_rectangular: bool) -> Iterator[Fact]:
    """Yield the customary properties of the factors of a decomposition `U D V^T`.

    If D `is_rectangular`, it is not stated to be diagonal, because that property implies a square matrix.
    """
    if not isinstance(product, tree.Product) or len(product.factors) != 3:
        return
    left, middle, last = product.factors
    right = names.strip_operation(last)
    if not is_transposed(last) or not names.parse_identifier(middle):
        return
    for factor in dict.fromkeys((left, right)):
        yield _make_fact(_PROPERTY_TEMPLATES["orthonormal columns"], Subject(factor))
    if left == right:
        yield _make_property(Subject(left), "orthogonal", is_tentative=True)
    if not is_rectangular:
        yield _make_property(Subject(middle), "diagonal", is_tentative=left != right)


def reparametrize_distribution(
    distribution: Node, parameter_roles: dict[Node, str], default_roles: Iterable[str]
) -> Node:
    """Rewrite `distribution` in the standard parameters if the text gives its last one another role.

    `default_roles` apply to a last parameter that is not in `parameter_roles`.
    """
    bracket = distribution.operand if isinstance(distribution, tree.Apply) else None
    if isinstance(distribution, tree.Product) and isinstance(distribution.factors[-1], tree.Bracket):
        bracket = distribution.factors[-1]
    if bracket is None:
        return distribution
    *others, last = bracket.items
    name, roles = (
        get_distribution_name(distribution),
        [parameter_roles[last]] if last in parameter_roles else default_roles,
    )
    template = next(filter(None, (_REPARAMETRIZATIONS.get((name, role)) for role in roles)), None)
    if template is None:
        return distribution
    bracket = replace(bracket, items=(*others, instantiate_template(template, last)))
    if isinstance(distribution, tree.Product):
        return replace(distribution, factors=(*distribution.factors[:-1], bracket))
    assert isinstance(distribution, tree.Apply)
    return replace(distribution, operand=bracket)
