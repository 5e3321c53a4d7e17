"""The first pass over a document, which parses formulas and sentences and records how symbols are used."""

from dataclasses import dataclass, field

from bvsym.documents.model import Block, Directive, Display, Document, Heading, Prose
from bvsym.elaboration.inference.type_inference import EnclosingUsage
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.sentences import Sentence, parse_sentences
from bvsym.elaboration.prose.words import InlineFormula
from bvsym.elaboration.symbols.usage import Usage
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import get_last_side, read_formula, tree
from bvsym.syntax.statements import Chain, Side
from bvsym.syntax.tree import Node

_MAX_SECTION_LEVEL = 3


@dataclass
class Section:
    """It `has_unparsed_text` if some of its words were skipped, and could restrict a symbol."""

    enclosing: EnclosingUsage
    has_unparsed_text: bool = False


@dataclass
class ParsedBlock:
    """`Document.blocks[index]`, with the `chains` of a display or the `sentences` of its text."""

    index: int
    block: Block
    section: Section
    chains: tuple[Chain, ...] = ()
    sentences: list[Sentence] = field(default_factory=list)


def starts_section(block: Block) -> bool:
    return isinstance(block, Heading) and block.level <= _MAX_SECTION_LEVEL


def parse_blocks(document: Document) -> list[ParsedBlock]:
    document_usage = Usage()
    section = Section(EnclosingUsage(Usage(), document_usage))
    previous: Side | None = None
    parsed_blocks = []
    for index, block in enumerate(document.blocks):
        is_reset = isinstance(block, Directive) and block.latex == "reset"
        if is_reset:
            document_usage, previous = Usage(), None
        if is_reset or starts_section(block):
            section = Section(EnclosingUsage(Usage(), document_usage))
        parsed = ParsedBlock(index, block, section)
        chains: tuple[Chain, ...] = ()
        if isinstance(block, Display):
            chains = parsed.chains = read_formula(block, previous)
            previous = get_last_side(chains) or previous
        elif isinstance(block, Prose | Heading):
            parts = [
                part if isinstance(part, str) else InlineFormula(part, read_formula(part))
                for part in block.parts
            ]
            parsed.sentences = parse_sentences(parts)
            section.has_unparsed_text |= any(
                item.has_unparsed_constraint if isinstance(block, Heading) else not item.is_fully_parsed
                for item in parsed.sentences
            )
            if any(sentence.has_cue(Cue.MATRICES) for sentence in parsed.sentences):
                section.enclosing.section.features.add("matrix")
            chains = tuple(
                chain for part in parts if isinstance(part, InlineFormula) for chain in part.chains
            )
        for usage in map(_analyze_chain, chains):
            section.enclosing.section.update(usage)
            document_usage.update(usage)
        parsed_blocks.append(parsed)
    return parsed_blocks


def _analyze_chain(chain: Chain) -> Usage:
    trees = tuple(side.tree for side in chain.sides if isinstance(side.tree, Node))
    signs = tuple(link.sign for link in chain.links)
    is_relation = signs and len(trees) == len(chain.sides)
    bindings = [binding for qualifier in chain.qualifiers for binding in qualifier.bindings]
    return analyze_usage(
        [tree.Relation(trees[0].token, trees, signs)] if is_relation else trees, bindings=bindings
    )
