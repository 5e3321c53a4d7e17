"""Construction of a `Step` from a relation: its interpretations, or an outcome that needs no proof."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bvsym.documents.model import Position
from bvsym.elaboration.document import implicit_definitions
from bvsym.elaboration.document.caveats import find_caveats
from bvsym.elaboration.document.history import Equation
from bvsym.elaboration.document.interpretations import Interpreter, ShapeMismatchError, StepRequest
from bvsym.elaboration.document.safeguards import is_general_rule
from bvsym.elaboration.document.scope import DocumentState
from bvsym.elaboration.document.sites import Site
from bvsym.elaboration.expressions import relations
from bvsym.elaboration.expressions.context import ElaborationError
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.steps import Caveat, Outcome, Role, ShapeClash, Step, StepInterpretation
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, Origin
from bvsym.syntax import to_latex, tree
from bvsym.terms.shapes import Size


class StepContent(NamedTuple):
    """The fields of a `Step` that do not come from its position."""

    outcome: Outcome | None = None
    message: str = ""
    error_position: Position | None = None
    interpretations: tuple[StepInterpretation, ...] = ()
    role: Role = Role.IDENTITY
    sources: tuple[int, ...] = ()
    caveats: frozenset[Caveat] = frozenset()
    shape_clash: ShapeClash | None = None
    converse: tuple[StepInterpretation, ...] = ()


@dataclass
class Derivation:
    """What a relation is derived from.

    It is claimed under the rows that it `follows`, which end at `follows_steps`, and may use the equations of
    `sources`. `is_cautious` forbids a refutation. `is_stationary` is as in `StepRequest`.
    """

    follows: list[Fact] = field(default_factory=list)
    follows_steps: tuple[int, ...] = ()
    sources: Sequence[Equation] = ()
    is_cautious: bool = False
    is_stationary: bool = False


class StepBuilder:
    """Appends to `steps`. Claims outside the blocks `selected_blocks`, if that is given, are skipped."""

    def __init__(
        self, state: DocumentState, steps: list[Step], selected_blocks: Container[int] | None
    ) -> None:
        self.state, self.steps, self._selected_blocks = state, steps, selected_blocks
        self.interpreter = Interpreter(state)
        self._size_hints: dict[int, Size] = {}

    def append_step(self, site: Site, content: StepContent, chain: int | None = None) -> None:
        link, setting = site.link, site.setting
        self.steps.append(
            Step(
                link.position,
                site.left.latex,
                link.sign,
                site.right.latex,
                setting.block,
                len(self.steps) if chain is None else chain,
                site.chain.brace,
                setting.inline,
                link.remark or link.note,
                **content._asdict(),
            )
        )
        if site.fact:
            self.state.history.record_goals(len(self.steps) - 1, site.fact.line, content.interpretations)

    def find_stated_facts(self, site: Site, facts: Sequence[Fact]) -> list[Fact]:
        """Return what the text and the margin of `site` state about the symbols of `facts`."""
        state, claim = self.state, facts[0]
        stated = state.facts.find_relevant(
            state.symbols.close_usage(fact.usage for fact in facts), state.symbols
        )
        if site.setting.has_cue(Cue.OTHER_CASE):
            stated = [fact for fact in stated if fact.property_name or "chance" in fact.usage.features]
        reasons = [Fact(reason, to_latex(reason), claim.line, tentative=True) for reason in site.link.reasons]
        return [
            fact
            for fact in (*stated, *(reason for reason in reasons if not is_general_rule(reason)))
            if not fact.tentative or fact.subject != claim.subject
        ]

    def build_claim(
        self,
        site: Site,
        derivation: Derivation | None = None,
        role: Role = Role.IDENTITY,
        fact: Fact | None = None,
        stated: Sequence[Fact] | None = None,
    ) -> StepContent:
        """Interpret `fact`, (default: that of `site`) under `stated` (default: the facts in scope)."""
        link, setting, state = site.link, site.setting, self.state
        fact, derivation = fact or site.fact, derivation or Derivation()
        if fact is None:
            assert site.parse_failure is not None
            return StepContent("unreadable", site.parse_failure.message, site.parse_failure.position)
        if link.sign == r"\approx" and not relations.get_decimal(fact.sides[1]):
            return StepContent("skipped", "an approximation is judged only before a decimal")
        if self._selected_blocks is not None and setting.block not in self._selected_blocks:
            return StepContent("skipped", "its display was not selected")
        if message := self._describe_override(fact):
            return StepContent("skipped", message)
        follows, caveats = derivation.follows, find_caveats(site, state.history)
        equations = self._find_equations(site, fact, derivation)
        stated = self.find_stated_facts(site, [fact, *follows]) if stated is None else stated
        is_cautious = derivation.is_cautious or role not in (Role.IDENTITY, Role.CONSEQUENCE)
        request = StepRequest(
            fact,
            follows,
            stated,
            equations,
            self._size_hints,
            is_cautious or Caveat.UNPARSED_CONDITION in caveats,
            bool(setting.has_unparsed_text or caveats or link.cites or setting.cites),
            derivation.is_stationary,
            [item for item in stated if item.tentative and state.facts.is_current_property(item)],
        )
        sources = derivation.follows_steps or tuple(equation.step for equation in derivation.sources)
        role = Role.CONSEQUENCE if follows and role is Role.IDENTITY else role
        try:
            interpretations, self._size_hints = self.interpreter.interpret_step(request)
        except (ElaborationError, ShapeMismatchError) as error:
            content = _describe_failure(error, is_certain=role in (Role.IDENTITY, Role.CONSEQUENCE))
        else:
            if setting.has_cue(Cue.RESTRICTS_DOMAIN):
                interpretations = [
                    replace(item, refutable=False, is_inexact=True) for item in interpretations
                ]
            content = StepContent(interpretations=tuple(map(state.history.add_lemmas, interpretations)))
        return content._replace(role=role, sources=sources, caveats=caveats)

    def _describe_override(self, fact: Fact) -> str:
        """Return why `fact` uses notation with a nonstandard meaning, or "" if it does not."""
        for override, line in self.state.facts.overrides.items():
            entries = self.state.symbols.get_by_stem(Name(override.letter).stem).values()
            is_bound = any(isinstance(item, Definition) or item.origin is not Origin.TEXT for item in entries)
            if not is_bound and re.search(override.usage, fact.text):
                return f"line {line} gives {override.notation} a meaning that is not supported"
        return ""

    def _find_equations(self, site: Site, fact: Fact, derivation: Derivation) -> dict[Fact, int]:
        """Map the earlier equations that the claim `fact` may use to their steps."""
        history, symbols, follows = self.state.history, self.state.symbols, derivation.follows
        labels = [*site.link.cites, *site.setting.cites]
        if site.index and is_general_rule(fact) and "chance" not in fact.usage.features:
            equations = history.find_cited(labels)  # a row that only rearranges needs no others
        else:
            usage = symbols.close_usage(item.usage for item in (fact, *follows))
            equations = [*derivation.sources, *history.find_cited(labels), *history.find_related(fact, usage)]
        known = {row.subject for row in follows}
        return {
            item.fact: item.step
            for item in equations
            if item.step not in history.hidden_steps and item.fact.subject not in known
            if not implicit_definitions.restates_definition(symbols, item.fact)
        }

    def build_unclaimed(self, fact: Fact, outcome: Outcome) -> StepContent:
        """Return `outcome`, unless `fact` is unreadable or its stated shapes do not fit."""
        try:
            self.interpreter.check_well_formed(fact)
        except (ElaborationError, ShapeMismatchError) as error:
            if isinstance(error, ElaborationError) or error.is_certain or error.is_stated:
                return _describe_failure(error)
        return StepContent(outcome)

    def build_definition(
        self, definition: Definition, fact: Fact, is_conclusion: bool = False
    ) -> StepContent:
        """Bind the name of `definition`, which `fact` makes, unless its value is unreadable."""
        value, content = definition.value, StepContent("defined")
        is_list = isinstance(value, tree.Bracket) and (len(value.items) > 1 or value.kind == "{}")
        if not is_list and not implicit_definitions.lists_own_entries(definition):
            tautology = tree.Relation(value.token, (value, value), ("=",))
            content = self.build_unclaimed(replace(fact, subject=tautology), "defined")
        if content.outcome != "unreadable":
            self.state.define_name(definition, is_conclusion)
            if not is_conclusion and implicit_definitions.is_partition(definition):
                self.state.facts.add_fact(fact, Modality.NONE)
        return content

    def build_explicit_definition(self, fact: Fact, is_name_left: bool) -> StepContent:
        """Define the name on the side of the colon of `:=` or `=:`, or else the name on the other side."""
        left, right = fact.sides
        for name, value in [(left, right), (right, left)][:: 1 if is_name_left else -1]:
            if definition := implicit_definitions.build_explicit_definition(
                name, value, fact.bindings, fact.text
            ):
                return self.build_definition(definition, fact)
        return self.build_unclaimed(fact, "defined")


def _describe_failure(error: ElaborationError | ShapeMismatchError, is_certain: bool = True) -> StepContent:
    if isinstance(error, ElaborationError):
        return StepContent("unreadable", str(error), error.node.token.position)
    clash = ShapeClash(str(error), error.is_stated or error.is_certain)
    if error.is_certain and is_certain:
        return StepContent("ill-formed", str(error), shape_clash=clash)
    return StepContent(
        "needs-assumption", f"with the inferred shapes, {error}; declare the symbols", shape_clash=clash
    )
