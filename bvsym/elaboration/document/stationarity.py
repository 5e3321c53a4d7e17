"""First-order conditions: derivatives that are set to zero, and the estimators that solve them."""

from collections.abc import Sequence
from dataclasses import replace

from bvsym.elaboration.document.history import Equation
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.fact_extraction import instantiate_template
from bvsym.elaboration.prose.sentences import Sentence
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name, map_children
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, SymbolTable
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import to_latex, tree
from bvsym.syntax.statements import Unreadable
from bvsym.syntax.tree import Node


def is_zero(node: Node | None) -> bool:
    base = node.base if isinstance(node, tree.Scripted) else node
    return isinstance(base, tree.Number) and base.value == 0


def list_derivative_variables(node: Node | Unreadable) -> list[Node]:
    """Return the variables of `node` if it is a derivative or a multiple of one."""
    if isinstance(node, Unreadable):
        return []
    node = names.strip_brackets(node)
    if isinstance(node, tree.Sum) and len(node.terms) == 1:
        node = node.terms[0][1]
    if isinstance(node, tree.Product):
        node = node.factors[-1]
    if isinstance(node, tree.Evaluated):
        node = names.strip_brackets(node.body)
    if not isinstance(node, tree.Derivative):
        return []
    last = node.body.factors[-1] if isinstance(node.body, tree.Product) else None
    variables = node.variables or getattr(names.get_argument_bracket(last), "items", ())
    return [variable for variable in variables if names.parse_identifier(variable)]


def get_letters(nodes: Sequence[Node]) -> set[Name]:
    """Return the letters of the names `nodes`, without fonts."""
    return {
        identifier.root._replace(font="") for node in nodes if (identifier := names.parse_identifier(node))
    }


def depends_on(symbols: SymbolTable, node: Node, variables: Sequence[Node]) -> bool:
    """Return whether `node` depends on one of `variables`, directly or through definitions."""
    letters = get_letters(variables)
    return any(
        name.root._replace(font="") in letters for name in symbols.close_usage([analyze_usage([node])]).names
    )


def sets_to_zero(sentence: Sentence | None) -> bool:
    """Return whether `sentence` says that something is set to zero."""
    if sentence is None:
        return False
    has_zero = any(is_zero(formula.head) for formula, _ in sentence.formulas)
    return sentence.has_cue(Cue.SETS_TO_ZERO) or (has_zero and sentence.has_cue(Cue.SETS_TO_FORMULA))


def build_first_order_conditions(
    sentence: Sentence, derivatives: Sequence[Equation], symbols: SymbolTable
) -> tuple[list[Fact], list[Node]]:
    """Return the equations that `sentence` makes by setting a derivative to zero, and their variables.

    The derivative is one of `derivatives`, from the previous display, or that of a function in `sentence`.
    """
    mentioned = [
        formula.head for formula, _ in sentence.formulas if formula.head and not is_zero(formula.head)
    ]
    letters = {letter._replace(font="") for node in mentioned for letter in names.iter_letters(node)}
    variables = [
        variable for item in derivatives for variable in list_derivative_variables(item.fact.sides[0])
    ]
    is_other_variable = "with respect to" in sentence.text and letters.isdisjoint(get_letters(variables))
    if variables and not is_other_variable and (sentence.has_cue(Cue.DERIVATIVE) or not mentioned):
        return [
            _set_to_zero(item.fact.sides[1], item.fact, f"line {item.fact.line}") for item in derivatives
        ], variables
    for entry in reversed(symbols.entries.values()) if sentence.has_cue(Cue.DERIVATIVE) else ():
        is_function = (
            isinstance(entry, Definition) and entry.name.call == "(#)" and len(entry.parameters) == 1
        )
        if isinstance(entry, Definition) and entry.bracket and is_function and entry.name.root in letters:
            head, variable = entry.name.to_node(mentioned[0].token), entry.bracket.items[0]
            if not entry.name.sub and (
                "with respect to" not in sentence.text or get_letters([variable]) <= letters
            ):
                gradient = instantiate_template(r"\nabla_{#2} #1(#2)", head, variable)
                line = mentioned[0].token.position.line
                return [_set_to_zero(gradient, Fact(gradient, "", line), to_latex(gradient))], [variable]
    return [], []


def _set_to_zero(derivative: Node, source: Fact, label: str) -> Fact:
    relation = tree.Relation(derivative.token, (derivative, tree.Number(derivative.token, "0")), ("=",))
    return replace(source, subject=relation, text=f"{label}, set to zero")


def replace_estimators(
    fact: Fact, follows: Sequence[Fact], variables: Sequence[Node], is_solution: bool
) -> Fact:
    r"""Rewrite `fact` in the `variables` of the rows that it `follows`: `\hat\beta` becomes `\beta`.

    If `is_solution`, the left side is a name for the only variable, whatever its letter.
    """
    known = {letter for row in follows for letter in names.iter_letters(row.subject)}
    letters = get_letters(variables)

    def replace_estimator(node: Node) -> Node:
        identifier = names.parse_identifier(node)
        if identifier is None:
            return map_children(node, replace_estimator)
        root, is_starred = identifier.root, names.is_letter(identifier.label, "*")
        is_hatted = root.accents == ("hat",) and root not in known
        plain = root._replace(accents=())
        if not (is_hatted or is_starred) or not (plain._replace(font="") in letters or plain in known):
            return node
        sub = None if identifier.sub and names.is_word(identifier.sub) else identifier.sub
        variable = replace(
            identifier, symbol=replace(identifier.symbol, accents=()), sub=sub, label=None
        ).node
        return (
            tree.Scripted(node.token, variable, sup=identifier.operation)
            if identifier.operation
            else variable
        )

    left, right = map(replace_estimator, fact.sides)
    used = {letter._replace(font="") for letter in names.iter_letters(right)}
    identifier = names.parse_identifier(fact.sides[0])
    if is_solution and len(set(variables)) == 1 and letters.isdisjoint(used) and identifier:
        is_estimator = identifier.root.accents == ("hat",) or names.is_letter(identifier.label, "*")
        if is_estimator and identifier.root not in known and not identifier.operation:
            left = (
                variables[0] if getattr(variables[0], "sub", None) is None or left is fact.sides[0] else left
            )
    assert isinstance(fact.subject, tree.Relation)
    return (
        fact
        if (left, right) == fact.sides
        else replace(fact, subject=replace(fact.subject, operands=(left, right)))
    )
