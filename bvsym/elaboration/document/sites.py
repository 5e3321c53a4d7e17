"""The position of a relation sign in its chain, and the prose around its formula."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.sentences import Sentence
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.syntax import tree
from bvsym.syntax.statements import Chain, Link, Mark, Side, Unreadable
from bvsym.syntax.tree import Node

DEFINING_SIGNS = (":=", "=:")
ARROWS = ("implies", "iff")


@dataclass(frozen=True)
class FormulaContext:
    """The prose around the formula in `Document.blocks[block]`.

    `lead` is the sentence that introduces it, `trail` the clause that completes it, and `cites` the labels
    that they cite. `has_unparsed_text` is that of the section. The formula `is_conditional` if
    those sentences restrict it to a case.
    """

    block: int
    lead: Sentence | None
    has_unparsed_text: bool
    is_conditional: bool
    cites: Sequence[str] = ()
    marks: Sequence[Mark] = ()
    inline: bool = False
    trail: Sentence | None = None

    @property
    def is_derived(self) -> bool:
        """Whether the formula follows the previous one directly or after a connective."""
        lead = self.lead
        if lead is None or lead.has_cue(Cue.DERIVES):
            return True
        return lead.is_continuation and lead.text.startswith("and the") and not lead.has_condition

    def has_cue(self, cue: Cue) -> bool:
        return self.lead is not None and self.lead.has_cue(cue)


@dataclass(frozen=True)
class Site:
    chain: Chain
    index: int
    setting: FormulaContext

    @property
    def link(self) -> Link:
        return self.chain.links[self.index]

    @property
    def left(self) -> Side:
        return self.chain.sides[self.index]

    @property
    def right(self) -> Side:
        return self.chain.sides[self.index + 1]

    @property
    def is_first(self) -> bool:
        return self.index == 0 and not self.chain.continues

    @property
    def is_last(self) -> bool:
        return self.index == len(self.chain.links) - 1

    @property
    def has_unparsed_qualifier(self) -> bool:
        return not all(qualifier.understood for qualifier in self.chain.qualifiers)

    @property
    def has_case_qualifier(self) -> bool:
        """Whether a qualifier restricts the chain to a case, and not only to a range of indices."""
        return self.has_unparsed_qualifier or any(
            qualifier.conditions or any(binding.domain for binding in qualifier.bindings)
            for qualifier in self.chain.qualifiers
        )

    @property
    def is_special_case(self) -> bool:
        return self.has_case_qualifier or self.setting.is_conditional or self.setting.has_cue(Cue.EXAMPLE)

    @property
    def parse_failure(self) -> Unreadable | None:
        return next(
            (side.tree for side in (self.left, self.right) if isinstance(side.tree, Unreadable)), None
        )

    @cached_property
    def fact(self) -> Fact | None:
        """The relation at this sign, or None if a side is unreadable."""
        return self.build_fact(self.left)

    def build_fact(self, start: Side) -> Fact | None:
        """Return the relation between the earlier side `start` and the right side of this sign."""
        left, right, qualifiers = start.tree, self.right.tree, self.chain.qualifiers
        if not isinstance(left, Node) or not isinstance(right, Node):
            return None
        sign = "=" if self.link.sign in DEFINING_SIGNS else self.link.sign
        return Fact(
            tree.Relation(left.token, (left, right), (sign,)),
            f"{start.latex} {sign} {self.right.latex}",
            self.link.position.line,
            bindings=tuple(binding for qualifier in qualifiers for binding in qualifier.bindings),
            conditions=tuple(condition for qualifier in qualifiers for condition in qualifier.conditions),
        )


def iter_sites(chain: Chain, setting: FormulaContext) -> Iterator[Site]:
    return (Site(chain, index, setting) for index in range(len(chain.links)))
