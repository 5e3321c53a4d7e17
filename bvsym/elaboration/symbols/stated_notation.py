"""Statements in the text that override the default meaning of a symbol or the default array layout."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bvsym.elaboration.steps import Assumption
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Origin, SymbolTable, Variable
from bvsym.syntax import tree
from bvsym.syntax.tree import Node

_DEFAULT_MEANINGS = {  # patterns of the words that confirm the default meaning of a letter
    "e": r"euler|base|natural|exponential|napier|constant|basis|ones|unit",
    "I": r"identity|unit|indicator|diagonal|matrix",
    "T": r"transpos|superscript",
    "t": r"transpos|^(?!.*(?:step|time|iteration|horizon))",
    r"\pi": r"circle|circumference|constant|irrational",
}
_PRIME_MEANING = r"transpos|derivative|row|prime"
_PREDICATE = re.compile(r" ?(?:be|is|denotes?|represents?) (?:an?|the|another|some|any|our) (.*)")
_NAMING = re.compile(r"\b(?:the|an?|our) ((?:\w+ ){1,3})(?:is|be|by) $")
_RANDOM_COUNT = re.compile(r"(?:poisson|geometric|binomial|random)(?:\W\w+)? (?:number|count) of")
_COPULA = r"(?:(?: ?(?:,|and))+ \$)* ?(?:(?:be|is|are|denotes?) )?"
_CONTINUOUS = r"(?:gaussian|normal|continuous|exponential)"
_CONTINUOUS_AFTER = re.compile(rf"{_COPULA}(?:(?!and|with|given|not)\w+ ){{0,3}}{_CONTINUOUS}")
_CONTINUOUS_BEFORE = re.compile(rf"{_CONTINUOUS} (?:random )?(?:variables? |vectors? )?$")
_DISCRETE_AFTER = re.compile(rf"{_COPULA}(?:(?!and|with|given|not)\w+ ){{0,3}}(?:discrete|binary|bernoulli)")
_SUBSET_AFTER = re.compile(
    rf"{_COPULA}(?:an?|the|some|any) (?:(?:\w+ )?subset|(?:set of (?:the )?)?(?:\$ )?"
    r"(?:most|least|top|first|best|largest|smallest|nearest|neighbou?r|selected|sampled))"
)
_ROW_GRADIENTS = re.compile(r"\bgradients? (?:is|are|as|to be) (?:a |written as )?row")


def record_stated_notation(table: SymbolTable, text: str, formulas: Sequence[Sequence[Node]]) -> None:
    """Record what the sentence `text` says about notation. `formulas` has the sides of each `$` in it."""
    table.has_row_nabla |= bool(_ROW_GRADIENTS.search(text))
    table.has_broadcasting |= "broadcast" in text
    parts = text.split("$")
    for index, (sides, before, after) in enumerate(zip(formulas, parts, parts[1:], strict=False)):
        if len(sides) == 1:
            _record_value_sets(table, sides[0], before, "$".join(parts[index + 1 :]))
        if len(sides) == 2:
            _record_complex_names(table, *sides)
        elif len(sides) == 1 and (match := _match_description(before, after)):
            _record_description(table, sides[0], match[1])


def _record_value_sets(table: SymbolTable, subjects: Node, before: str, after: str) -> None:
    """Record whether the texts `before` and `after` describe `subjects` as continuous or as subsets."""
    roots = {x.root for x in map(parse_identifier, names.get_items(subjects)) if x}
    if _DISCRETE_AFTER.match(after):
        table.continuous_names -= roots
    elif _CONTINUOUS_AFTER.match(after) or _CONTINUOUS_BEFORE.search(before):
        table.continuous_names |= roots
    if _SUBSET_AFTER.match(after) or before.endswith("subset "):
        table.subset_names |= roots
    elif _PREDICATE.match(after):
        table.subset_names -= roots


def _record_complex_names(table: SymbolTable, subjects: Node, space: Node) -> None:
    base = space.base if isinstance(space, tree.Scripted) else space
    if not isinstance(base, tree.Symbol) or base.font != "blackboard":
        return
    for identifier in filter(None, map(parse_identifier, names.get_items(subjects))):
        if base.name == "C":
            table.complex_names.add(identifier.root)
            table.recent_names.add(identifier.root)
        else:
            table.complex_names.discard(identifier.root)


def _record_description(table: SymbolTable, subject: Node, description: str) -> None:
    identifier = parse_identifier(subject)
    if not identifier or identifier.sub or identifier.label or identifier.operation:
        return
    name = identifier.literal
    entry = table.entries.get(name, Variable(Origin.TEXT))
    if _RANDOM_COUNT.match(description) and isinstance(entry, Variable) and entry.origin is Origin.TEXT:
        finding = Assumption(f"{name} is random (line {subject.token.position.line})")
        table.add_entry(name, replace(entry, random=True, findings=(finding,)))
    if identifier.primes:
        meaning = None if name.is_capital else _PRIME_MEANING
    else:
        meaning = _DEFAULT_MEANINGS.get(name.letter) if name == Name(name.letter) else None
    if meaning and re.search(meaning, description):
        table.overridden_names.discard(name)
    elif meaning:
        table.overridden_names.add(name)


def _match_description(before: str, after: str) -> re.Match[str] | None:
    """Match the noun phrase that describes the formula between the texts `before` and `after`."""
    has_elided_verb = before.rstrip().endswith((" and", ","))  # "let P be a matrix and t the time"
    return (
        _PREDICATE.match(after)
        or (_PREDICATE.match(f"be {after.lstrip()}") if has_elided_verb else None)
        or _NAMING.search(before)
    )
