"""The rows of displays, and what each claims to follow from."""

from dataclasses import dataclass, field, replace

from bvsym.elaboration.document import stationarity
from bvsym.elaboration.document.history import Equation
from bvsym.elaboration.document.sites import ARROWS, DEFINING_SIGNS, FormulaContext, Site
from bvsym.elaboration.document.step_builder import Derivation
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.symbols.names import parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, SymbolTable
from bvsym.syntax import to_latex
from bvsym.syntax.statements import Chain, Side
from bvsym.syntax.tree import Node


@dataclass(eq=False)
class Row:
    """A chain, possibly continued over several displays, that starts at the step `first_step`.

    `facts` are what the next row may follow from, and `equation` relates the first side to the latest.
    A row `is_derived` if it goes back to one that `is_assumed`; `variables` are those of the derivative in
    that assumption. `definition` is the one that its first step made.
    """

    first_step: int
    first_side: Side
    derivation: Derivation = field(default_factory=Derivation)
    sites: list[Site] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    equation: Equation | None = None
    definition: Definition | None = None
    earlier_rows: list[Row] = field(default_factory=list)  # of the same display
    is_conclusion: bool = False  # of a theorem
    is_announced: bool = False  # as in "we will show that", so its proof is still to come
    variables: list[Node] = field(default_factory=list)
    has_only_equalities: bool = True
    is_supposed: bool = False  # it stands before an arrow on its line, or after "if"
    is_local: bool = False  # it holds only in a case, so later steps may not use it
    is_assumed: bool = False
    is_derived: bool = False
    follows_assumption: bool = False  # directly

    def link_to(
        self, last: Row, chain: Chain, setting: FormulaContext, symbols: SymbolTable, is_first: bool
    ) -> None:
        """Determine what the row follows from, given the `last` row. It `is_first` in its display or not."""
        has_arrow = chain.connective in ARROWS
        is_same_line = last.first_side.position.line == self.first_side.position.line
        is_beside = not is_first and not has_arrow and (is_same_line or chain.connective == "and")
        sides = [side.tree for side in chain.sides if last.variables and isinstance(side.tree, Node)]
        identifiers = [identifier for side in sides if (identifier := parse_identifier(side))]
        has_name = any(not identifier.operation for identifier in identifiers)
        letters = stationarity.get_letters(last.variables)
        has_variable = any(stationarity.depends_on(symbols, side, last.variables) for side in sides) or any(
            identifier.root._replace(font="", accents=()) in letters for identifier in identifiers[:1]
        )
        is_solution = (has_name or setting.is_derived) and not self.variables and has_variable
        has_arrow |= is_first and last.is_supposed and setting.has_cue(Cue.OPENS_CONSEQUENT)
        self.is_local = has_arrow and last.is_local
        is_under_assumption = last.is_assumed or last.is_derived
        self.facts = list(last.facts) if is_beside else []
        if has_arrow or (
            is_under_assumption and (not is_first or is_solution) and chain.connective != "where"
        ):
            derivation = self.derivation
            is_parallel = is_beside and not last.is_assumed
            derivation.follows = list(last.derivation.follows if is_parallel else last.facts)
            last_steps = (last.equation.step,) if last.equation else ()
            derivation.follows_steps = last.derivation.follows_steps if is_parallel else last_steps
            derivation.is_cautious |= not (derivation.follows or last.is_local) or last.derivation.is_cautious
            self.is_derived, self.follows_assumption = is_under_assumption, last.is_assumed
            self.variables = self.variables or (last.variables if self.is_derived else [])
            derivation.is_stationary = bool(self.variables) and self.is_derived

    def start_from_conditions(
        self, conditions: list[Fact], variables: list[Node], steps: tuple[int, ...]
    ) -> None:
        """Make the row follow from the first-order `conditions` in `variables`, if any are known."""
        self.derivation.follows, self.derivation.follows_steps = list(conditions), steps
        self.derivation.is_cautious |= not conditions
        self.derivation.is_stationary = self.is_derived = bool(conditions)
        self.variables, self.follows_assumption = self.variables or variables, True

    def assume(self) -> None:
        """Make the next row follow from what is assumed here and directly before."""
        if not self.is_assumed:
            self.facts = list(self.derivation.follows) if self.follows_assumption else []
        self.is_assumed = True

    def extend(self, site: Site, fact: Fact | None, step: int, is_assumed: bool) -> None:
        """Add the step with the index `step`, at `site`, whose claim is `fact`."""
        is_exact = site.link.sign != r"\approx"
        if fact and is_exact and (is_assumed or not self.is_assumed):
            self.facts += _split_conjunction(fact) if self.is_supposed else [fact]
        self.derivation.is_cautious |= fact is None and self.is_derived
        self.has_only_equalities &= site.link.sign in ("=", *DEFINING_SIGNS)
        end_to_end = (site.build_fact(self.first_side) if self.has_only_equalities else None) or site.fact
        self.equation = Equation(end_to_end, step) if end_to_end and is_exact else None
        self.sites.append(site)

    def sets_to_zero(self, site: Site, symbols: SymbolTable, precedes_arrow: bool) -> bool:
        """Return whether the step at `site` assumes that a derivative is zero."""
        if site.link.sign != "=" or site.fact is None:
            return False
        left, right = site.fact.sides
        if self.sites:
            variables = stationarity.list_derivative_variables(self.first_side.tree)
            return (
                site.is_last
                and stationarity.is_zero(right)
                and stationarity.depends_on(symbols, left, variables)
            )
        if not stationarity.is_zero(left) and not stationarity.is_zero(right):
            return False
        derivative = right if stationarity.is_zero(left) else left
        variables = stationarity.list_derivative_variables(derivative)
        self.variables = variables or self.variables
        if site.is_last and stationarity.sets_to_zero(site.setting.lead):
            return bool(variables) or not self.is_derived or (self.follows_assumption and not self.variables)
        if not site.is_last:
            return bool(variables) and derivative is right
        return bool(variables) and (precedes_arrow or site.setting.has_cue(Cue.SEEKS_OPTIMUM))


def _split_conjunction(fact: Fact) -> list[Fact]:
    """Split the supposition "a > 0, b > 0", whose second part was parsed as a condition of the first."""
    if fact.bindings or fact.usage.free_indices:
        return [fact]
    return [
        replace(fact, conditions=()),
        *(Fact(part, to_latex(part), fact.line) for part in fact.conditions),
    ]
