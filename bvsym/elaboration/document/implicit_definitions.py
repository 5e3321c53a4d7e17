"""Recognition of the equations that can define a name."""

from collections.abc import Sequence
from dataclasses import replace

from bvsym.elaboration.document.declarations import build_definition
from bvsym.elaboration.steps import Assumption
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import PROBABILITY_LETTERS
from bvsym.elaboration.symbols.name_resolution import Match, is_variance_of_random, resolve_name
from bvsym.elaboration.symbols.names import Identifier, Name
from bvsym.elaboration.symbols.patterns import Pattern, parse_pattern
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, Origin, SymbolTable, Variable
from bvsym.elaboration.symbols.usage import (
    Usage,
    is_argument_list,
    is_event,
    is_expectation_letter,
    is_variance_letter,
)
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import to_latex, tree
from bvsym.syntax.binders import make_listing
from bvsym.syntax.statements import Chain
from bvsym.syntax.tree import Node
from bvsym.terms.term import Term

_SQUARED_NAMES = frozenset({"s", "S", "R", "r", r"\sigma", r"\tau", r"\chi"})
_GENERIC_LETTERS = frozenset("XYZxypF")
_OPERATOR_NAMES = frozenset({"P", "Pr", "SD", "sd", r"\Gamma", r"\Phi"})


def build_explicit_definition(
    name: Node, value: Node, bindings: Sequence[tree.Binding], text: str
) -> Definition | None:
    """Return the definition that `name := value` makes.

    Of the built-in operators, only a variance over data sets can be redefined.
    """
    if isinstance(name, tree.Apply) and not (name.operator == "variance" and analyze_usage([value]).averaged):
        return None
    return build_definition(name, value, bindings, Origin.SIGN, text)


def build_implicit_definition(symbols: SymbolTable, fact: Fact, inline: bool = False) -> Definition | None:
    """Return the definition that `fact` makes if its left side is a name that is undeclared and absent from
    its right side.
    """
    name, value = fact.sides
    pattern = None if isinstance(name, tree.Apply) else parse_pattern(name, lambda _: False)
    if pattern is None or not (_is_lone_name(pattern) or _is_overloaded_letter(pattern, value)):
        return None
    if pattern.bracket and is_variance_of_random(symbols, pattern.identifier, pattern.bracket):
        return None
    definition = build_definition(name, value, fact.bindings, Origin.TEXT, fact.text)
    if definition is None or _is_circular(symbols, definition):
        return None
    for bracket in dict.fromkeys((pattern.bracket, None)):
        match = resolve_name(symbols, pattern.identifier, bracket)
        # In a sentence, y' = ... introduces a name; in a display it may well be about a transpose.
        if match and not (inline and match.primes) and _is_name_in_use(match, definition):
            return None
    return definition


def _is_lone_name(pattern: Pattern) -> bool:
    identifier, bracket, root = pattern.identifier, pattern.bracket, pattern.name.root
    if identifier.operation and (pattern.name.sup != "2" or root.letter not in _SQUARED_NAMES):
        return False
    if bracket is None:
        return root.letter not in ("I", r"\pi") or bool(identifier.sub and names.is_word(identifier.sub))
    operator = (
        is_expectation_letter(identifier)
        or is_variance_letter(identifier, bracket)
        or root.letter in _OPERATOR_NAMES
    )
    return not operator and (is_argument_list(bracket) or root.is_word)


def _is_overloaded_letter(pattern: Pattern, value: Node) -> bool:
    """Return whether P(x | t) is a mass function, or I_T a scalar, that `value` defines."""
    usage, name = analyze_usage([value]), pattern.name
    if (
        pattern.identifier.operation
        or not usage.names
        or usage.arrays
        or usage.features & {"chance", "matrix"}
    ):
        return False
    if pattern.bracket:
        return name.letter == "P" and not is_event(pattern.bracket)
    return (
        name.letter == "I"
        and bool(name.sub)
        and not any(other.is_capital for other in usage.operands - usage.sizes)
    )


def _is_name_in_use(match: Match, definition: Definition) -> bool:
    """Return whether `match` already gives the name of `definition` a meaning, so that the equation is a
    claim.
    """
    target = match.target
    assert not isinstance(target, Term)
    if match.sub is not None and "#" not in definition.name.sub:
        entry = isinstance(match.sub, tree.Number | tree.Listing) and not names.is_number(match.sub, "0")
        indexed = any(letter.letter in names.INDEX_LETTERS for letter in names.iter_letters(match.sub))
        if not _is_array(target) or not (indexed or (entry and target.origin is not Origin.TEXT)):
            return False  # beta_0 and beta_new are names of their own
    if target.origin is not Origin.TEXT:
        return True
    if definition.name.call and not match.name.call:
        return False
    if isinstance(target, Variable):
        return bool(match.primes or match.operation)
    return match.name != definition.name or target.parameters != definition.parameters


def is_constancy_statement(fact: Fact) -> bool:
    """Return whether `fact` is "x = const", which only says that the name x does not vary."""
    left, right = fact.sides
    is_constant = isinstance(right, tree.Symbol) and right.name.lower().startswith("const")
    return is_constant and names.parse_identifier(left) is not None


def restrict_domain(
    definition: Definition, bindings: Sequence[tree.Binding], conditions: Sequence[Node]
) -> Definition:
    """Return `definition` of a function as one case, if inequalities or intervals restrict its arguments."""
    memberships = [
        tree.Relation(binding.domain.token, (binding.variable, binding.domain), (r"\in",))
        for binding in bindings
        if binding.domain
    ]
    restrictions = [
        condition
        for condition in (*conditions, *memberships)
        if isinstance(condition, tree.Relation) and _is_interval(condition)
        if any(name in definition.parameters for name in names.iter_letters(condition))
        if not any(name.letter in names.INDEX_LETTERS for name in names.iter_letters(condition))
    ]
    if not restrictions or isinstance(definition.value, tree.Cases):
        return definition
    return replace(
        definition,
        value=tree.Cases(definition.value.token, ((definition.value, make_listing(restrictions)),)),
    )


def _is_interval(condition: tree.Relation) -> bool:
    if condition.signs == (r"\in",):
        return getattr(condition.operands[1], "kind", "") in ("[]", "()", "[)", "(]")
    return set(condition.signs) <= {"<", ">", r"\le", r"\ge"}


def has_name_on_left(fact: Fact) -> bool:
    """Return whether `fact` is an equation for a name or a call that is not a built-in operator."""
    left = fact.sides[0]
    pattern = None if isinstance(left, tree.Apply) else parse_pattern(left, lambda _: False)
    return pattern is not None and not (pattern.bracket and is_expectation_letter(pattern.identifier))


def is_concrete_example(definition: Definition) -> bool:
    """Return whether `definition` gives a letter that stands for any variable or density a specific value."""
    name = definition.name
    if name.letter not in _GENERIC_LETTERS or name.accents or name.sup:
        return False
    parameters = (
        {*definition.parameters, Name("e"), Name(r"\pi"), *names.iter_letters(definition.bracket)}
        if definition.bracket
        else set()
    )
    return isinstance(definition.value, tree.Cases) or definition.usage.names <= parameters


def restates_definition(symbols: SymbolTable, fact: Fact) -> bool:
    """Return whether `fact` is the equation that defines its left side."""
    pattern = parse_pattern(fact.sides[0], lambda _: False)
    entries = symbols.get_by_stem(pattern.name.stem).values() if pattern else ()
    return any(isinstance(entry, Definition) and entry.value is fact.sides[1] for entry in entries)


def is_density_identity(symbols: SymbolTable, fact: Fact) -> bool:
    """Return whether `fact` relates only undefined densities or entropies, as Bayes' rule does."""
    called, right = fact.usage.called, fact.sides[1]
    letters = {name.letter for name in called}
    is_homogeneous = letters <= set(PROBABILITY_LETTERS) or (
        letters <= set("HhI") and "information" in fact.usage.features
    )
    if not is_homogeneous or not all(analyze_usage([side]).called for side in fact.sides):
        return False
    is_defined = any(isinstance(entry, Definition) for name in called for entry in symbols.find_related(name))
    return not is_defined and not _has_arithmetic_operand(right)


def _has_arithmetic_operand(node: Node) -> bool:
    """Return whether `node` has a name outside the arguments of calls and the limits of operators."""
    pattern = parse_pattern(node, lambda _: False)
    if pattern:
        return pattern.bracket is None
    if isinstance(node, tree.Reduction | tree.Integral):
        return _has_arithmetic_operand(node.body)
    if isinstance(node, tree.Product):
        pairs = zip(node.factors, (*node.factors[1:], None), strict=True)
        return any(
            not isinstance(factor, tree.Bracket)
            and not isinstance(following, tree.Bracket)
            and _has_arithmetic_operand(factor)
            for factor, following in pairs
        )
    return any(map(_has_arithmetic_operand, names.iter_children(node)))


def select_explicit_form(definition: Definition, chain: Chain) -> Definition:
    """Return `definition` with the first side of `chain` that contains all its parameters and is not an
    argmin.

    In RSS(b) = e^T e = (y - Xb)^T (y - Xb), only the last side shows how RSS depends on b.
    """
    parameters = {parameter.root for parameter in definition.parameters}
    for link, side in zip(chain.links, chain.sides[1:], strict=True):
        if link.sign != "=" or not isinstance(side.tree, Node):
            break
        is_optimizer = isinstance(side.tree, tree.Reduction) and side.tree.operator.startswith("arg")
        if parameters <= set(names.iter_letters(side.tree)) and not is_optimizer:
            if side.tree is definition.value:
                break
            text = f"{chain.sides[0].latex} = {side.latex}"
            assumption = Assumption(f"{text}, as line {link.position.line} says")
            return replace(definition, value=side.tree, text=text, assumption=assumption)
    return definition


def _is_array(entry: Variable | Definition) -> bool:
    return (
        isinstance(entry, Definition)
        or entry.array
        or (entry.shape is not None and bool(entry.shape.rows.parts))
    )


def _is_circular(symbols: SymbolTable, definition: Definition) -> bool:
    name, usage = definition.name, symbols.close_usage([definition.usage])
    if name.call and "#" not in name.call:
        return name.without_call in usage.operands
    own = {
        name.without_call,
        name.without_call._replace(primes=0) if name.primes and not name.call else name.without_call,
    }
    own |= {name.without_call._replace(sup="")} if name.sup == "2" else set()
    return any(
        other in own or other._replace(primes=0) == name.without_call for other in definition.usage.names
    ) or (name.without_call in usage.names)


def lists_own_entries(definition: Definition) -> bool:
    """Return whether `definition` only names the entries of an array, as x = (x_1, ..., x_n) does."""
    value = definition.value
    if isinstance(value, tree.Scripted):
        value = value.base
    listed = isinstance(value, tree.Matrix) or (isinstance(value, tree.Bracket) and len(value.items) > 1)
    letter = definition.name.letter.lower()
    return listed and any(name.sub and name.letter.lower() == letter for name in definition.usage.names)


def is_partition(definition: Definition) -> bool:
    """Return whether `definition` names the blocks of an array, as X = [X_0 X_1] does."""
    is_matrix = isinstance(definition.value, tree.Matrix)
    return is_matrix and lists_own_entries(definition) and "dots" not in to_latex(definition.value)


def derive_indexed_model(symbols: SymbolTable, model: Definition, section: Usage) -> Definition | None:
    """Return y_i = a + b x_i + e_i for the scalar `model` y = a + b x + e, if its noise is described per
    observation.
    """
    if (noise := model.noise) is None or model.name != model.name.root:
        return None
    letters = model.usage.names
    if noise._replace(sub="#") not in symbols.entries or any(x.is_capital or x.call for x in letters):
        return None
    index = tree.Symbol(model.value.token, "i")

    def add_index(node: Node) -> Node:
        if isinstance(node, tree.Sum):
            return replace(node, terms=tuple((sign, add_index(term)) for sign, term in node.terms))
        if isinstance(node, tree.Product):
            return replace(node, factors=tuple(map(add_index, node.factors)))
        varies = isinstance(node, tree.Symbol) and Identifier(node).root._replace(sub="#") in section.names
        return tree.Scripted(node.token, node, index) if varies else node

    name, value = model.name._replace(sub="#"), add_index(model.value)
    text = f"{name} = {to_latex(value)}"
    return Definition(Origin.TEXT, name, (Name("i"),), value, text, Assumption(text, f"define {text}"))


def build_final_form(
    symbols: SymbolTable, definition: Definition, equation: Fact, step: int
) -> Definition | None:
    """Return `definition` with the value that the chain `equation`, which ends at `step`, arrives at."""
    assumption = Assumption(f"{equation.text}, as line {equation.line} says", step=step)
    final = replace(definition, value=equation.sides[1], text=equation.text, assumption=assumption)
    has_parameters = {name.root for name in definition.parameters} & set(
        names.iter_letters(definition.value)
    ) <= set(names.iter_letters(final.value))
    return final if has_parameters and not _is_circular(symbols, final) else None
