"""Convert checked documents to walkthrough blocks, numbering their steps and assumptions."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from bvsym import prove
from bvsym.check import Checker, FileResult, Report, StepResult
from bvsym.documents.model import Directive, Display, Document, Position
from bvsym.errors import InputError
from bvsym.explain.assumption_analysis import MinimalProof, explain_assumption, minimize_proof
from bvsym.explain.brace_labels import restore_braces
from bvsym.explain.message_markup import typeset_declaration, typeset_message, typeset_remark
from bvsym.explain.model import Block, Derivation, Given, Givens, Row, Text
from bvsym.explain.notes import NumberedRow, Slot, convert_notes
from bvsym.explain.notes.placeholders import get_damaged_source
from bvsym.explain.step_references import StepIndex, is_claim
from bvsym.explain.steps import explain_proved_step, explain_unproved_step
from bvsym.syntax import get_last_side, read_declaration, read_formula
from bvsym.syntax.statements import Assume, Chain, Define, Let, Link, Side

BRACE_CAPTION = "Under the brace"

_DECLARATION_KINDS = {Let: "let", Assume: "assume", Define: "define"}
_CONNECTIVES = {"implies": r"\Rightarrow", "iff": r"\Leftrightarrow", "implied": r"\Leftarrow"}


@dataclass
class WalkthroughBuilder:
    """Numbers continue from one document to the next. Unless `explains_steps`, a step gets only a verdict."""

    explains_steps: bool = True
    checker: Checker = field(default_factory=lambda: Checker(evidence=True))
    step_numbers: Iterator[int] = field(default_factory=lambda: count(1))
    assumption_numbers: Iterator[int] = field(default_factory=lambda: count(1))
    results: list[FileResult] = field(default_factory=list)

    @property
    def report(self) -> Report:
        return Report(tuple(self.results))

    def build_blocks(
        self, document: Document, captions: Mapping[int, str] = frozendict()
    ) -> tuple[Text, list[Block]]:
        """Return the title that `document` declares, and its blocks. `captions` are keyed by source line."""
        [result] = self.checker.check_documents([document])
        if result.error:
            raise InputError(result.error)
        self.results.append(result)
        notes = convert_notes(document)
        builder = _DocumentBuilder(self, document, result.steps, captions, notes.equations)
        blocks: list[Block] = []
        for item in (*notes.items, Slot(len(document.blocks) - 1)):
            for block in builder.build_through(item.index_in_document) if isinstance(item, Slot) else [item]:
                if isinstance(block, Givens) and blocks and isinstance(previous := blocks[-1], Givens):
                    blocks[-1] = Givens([*previous.items, *block.items])
                else:
                    blocks.append(block)
        return notes.title, blocks


class _DocumentBuilder:
    """Builds the displays and declarations of one document, in the order of `Document.blocks`."""

    def __init__(
        self,
        builder: WalkthroughBuilder,
        document: Document,
        steps: Sequence[StepResult],
        captions: Mapping[int, str],
        equations: Mapping[int, Sequence[NumberedRow]],
    ) -> None:
        self._builder, self._document = builder, document
        self._captions, self._equations = captions, equations
        numbers = [next(builder.step_numbers) if is_claim(step) else 0 for step in steps]
        self._steps = StepIndex(steps, numbers)
        self._indices_by_position: dict[Position, deque[int]] = defaultdict(deque)
        for index, step in enumerate(steps):
            self._indices_by_position[step.position].append(index)
        self._declarations = {
            index: declaration
            for index, block in enumerate(document.blocks)
            if isinstance(block, Directive)
            and type(declaration := read_declaration(block)) in _DECLARATION_KINDS
        }
        proofs = map(minimize_proof, numbers, steps, strict=True) if builder.explains_steps else ()
        self._proofs = {proof.number: proof for proof in proofs if proof}
        self._dependents = self._find_dependents()
        self._assumptions_by_step: dict[int, list[Given]] = defaultdict(list)
        self._next_index = 0
        self._last_side: Side | None = None

    def build_through(self, last_index: int) -> Iterator[Block]:
        """Yield the blocks that are not yet built, up to `Document.blocks[last_index]`."""
        for index in range(self._next_index, last_index + 1):
            self._next_index = index + 1
            if givens := list(self._build_givens(index)):
                yield Givens(givens)
            if isinstance(display := self._document.blocks[index], Display):
                yield from self._build_display(display, self._equations[index])

    def _find_dependents(self) -> dict[int, dict[str, list[MinimalProof]]]:
        """Map the block index and the label of each assumption to the proofs that need it."""
        dependents: dict[int, dict[str, list[MinimalProof]]] = defaultdict(dict)
        block_indices: dict[str, list[int]] = defaultdict(list)
        for index, declaration in self._declarations.items():
            block_indices[declaration.text].append(index)
        for number, step in zip(self._steps.numbers, self._steps.steps, strict=True):
            if step.written and (proof := self._proofs.get(number)):
                block = step.written.block
                for label in proof.labels:
                    if not any(index <= block for index in block_indices[label]):
                        block_indices[label].append(block)  # stated in prose: shown where it is first needed
                    index = max(index for index in block_indices[label] if index <= block)
                    dependents[index].setdefault(label, []).append(proof)
        return dependents

    def _build_givens(self, index: int) -> Iterator[Given]:
        declared = None
        if declaration := self._declarations.get(index):
            kind = _DECLARATION_KINDS[type(declaration)]
            declared = Given(typeset_declaration(declaration.text.removeprefix(kind).strip()), kind)
            if not self._dependents[index]:
                yield declared
        for label, proofs in self._dependents[index].items():
            assumption = replace(
                declared or Given(typeset_message(self._steps.replace_line_numbers(label)), "given"),
                name=f"A{next(self._builder.assumption_numbers)}",
                needed_by=[proof.number for proof in proofs],
                details=explain_assumption(label, proofs),
            )
            for number in assumption.needed_by:
                self._assumptions_by_step[number].append(assumption)
            yield assumption

    def _build_display(self, display: Display, numbered_rows: Sequence[NumberedRow]) -> Iterator[Derivation]:
        chains = read_formula(display, self._last_side)
        self._last_side = get_last_side(chains)
        positions = [link.position for chain in chains if not chain.brace for link in chain.links]
        tags: dict[Position, list[str]] = defaultdict(list)
        for row in numbered_rows if positions else ():
            tags[max((p for p in positions if p <= row.end), default=positions[0])].append(row.tag)
        derivations = [self._build_chain(chain, tags) for chain in restore_braces(display, list(chains))]
        if source := get_damaged_source(self._document, display):
            rows = [row for derivation in derivations for row in derivation.rows if row.number or row.tags]
            derivations = [Derivation("", rows, source=source)]
        elif not positions:
            derivations[:1] = [derivations[0] if len(chains) > 1 else Derivation(display.latex)]
        if not positions:
            derivations[0] = replace(derivations[0], tags=[row.tag for row in numbered_rows])
        return iter(derivations)

    def _build_chain(self, chain: Chain, tags: dict[Position, list[str]]) -> Derivation:
        rows = [
            self._build_row(link, side, tags.pop(link.position, []))
            for link, side in zip(chain.links, chain.sides[1:], strict=True)
        ]
        if rows and chain.qualifiers:
            scope = typeset_message(", ".join(qualifier.text for qualifier in chain.qualifiers))
            rows[-1] = replace(rows[-1], remark=(*scope, " ", *rows[-1].remark))
        start = "" if chain.continues else chain.sides[0].latex
        if chain.connective:
            start = _CONNECTIVES.get(chain.connective, rf"\text{{{chain.connective}}}") + rf" \quad {start}"
        line = chain.links[0].position.line if chain.links else 0
        return Derivation(start, rows, BRACE_CAPTION if chain.brace else self._captions.get(line, ""))

    def _build_row(self, link: Link, side: Side, tags: Sequence[str]) -> Row:
        remark = typeset_remark(" ".join(filter(None, (link.note, link.remark))))
        row = Row(link.sign, side.latex, remark, tags=tags)
        if not self._indices_by_position[link.position]:
            return row
        index = self._indices_by_position[link.position].popleft()
        number, step = self._steps.numbers[index], self._steps.steps[index]
        row = replace(
            row, number=number or None, verdict=step.verdict, caused_by=self._steps.find_cause(index)
        )
        if not (number and self._builder.explains_steps):
            return row
        step = self._steps.cite_step_numbers(step)
        if proof := self._proofs.get(number):
            earlier, later = self._steps.select_earlier_steps(index), self._steps.select_later_claims(index)
            explanation = prove.explain_proof(
                proof.theorem, earlier, later, self._steps.name_cited_steps(index)
            )
            reason, details = explain_proved_step(
                step, proof.theorem, explanation, self._steps.get_notation(index)
            )
        else:
            reason, details = explain_unproved_step(step)
        return replace(row, reason=reason, details=details, uses=self._assumptions_by_step[number])
