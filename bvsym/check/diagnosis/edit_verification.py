"""Finds the source edit of each correction, and verifies it by elaborating the edited document."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from bvsym.check.diagnosis.source_edits import find_side_tokens, propose_edits
from bvsym.check.queries import Proof
from bvsym.check.results import Edit
from bvsym.check.solver import solve_queries
from bvsym.check.verdicts import VerdictTable
from bvsym.documents.model import Document, Formula, Prose, Token
from bvsym.elaboration.steps import Step
from bvsym.errors import InputError
from bvsym.terms.claims import Relation, Scope
from bvsym.terms.latex import SIGNS, claim_to_latex, to_latex

type Elaborate = Callable[[Mapping[str, str], frozenset[int]], Sequence[Step]]


def find_edits(
    document: Document,
    steps: Sequence[Step],
    corrections: Mapping[int, tuple[Relation, Relation]],
    elaborate: Elaborate,
) -> dict[int, Edit]:
    """Return the verified edit for each step of `corrections`, a map from its index to the old and new goal.

    `elaborate` takes the edited text of some files and the blocks that matter, and returns the steps. All
    edits are tried together, so that the number of calls does not grow with the number of mistakes.
    """
    proposals = {index: _propose(document, steps, index, *goals) for index, goals in corrections.items()}
    verified: dict[int, Edit] = {}
    while True:
        trial = {index: edit for index, edits in proposals.items() if (edit := next(edits, None))}
        if not trial:
            break
        texts: dict[str, str] = {}
        for edit in sorted(trial.values(), key=lambda edit: (edit.line, edit.column), reverse=True):
            texts[edit.file] = edit.apply(texts.get(edit.file) or document.sources[edit.file, None].text)
        try:
            edited = elaborate(texts, frozenset(steps[index].block for index in trial))
        except InputError:
            continue
        for index, edit in trial.items() if len(edited) == len(steps) else ():
            if _is_repaired(edited[index], corrections[index][1]):
                verified[index] = edit
                del proposals[index]
    return verified


def _is_repaired(step: Step, corrected: Relation) -> bool:
    expected = claim_to_latex(corrected)
    if any(claim_to_latex(interpretation.goal) == expected for interpretation in step.interpretations):
        return True
    queries = VerdictTable({0: step}).build_queries(0)
    return bool(queries) and isinstance(solve_queries(queries), Proof)


def _propose(
    document: Document, steps: Sequence[Step], index: int, old: Relation, new: Relation
) -> Iterator[Edit]:
    step = steps[index]
    before, after = _split_tokens(document, step)
    if step.position.cell is not None or not after:  # a position in a notebook is none in its file
        return
    if old.sign != new.sign:
        side, old_latex, new_latex = after[:1], SIGNS[old.sign], SIGNS[new.sign]
    elif old.left is new.left:
        side = _find_right_side(document, steps, index)
        old_latex, new_latex = (_format_right(goal) for goal in (old, new))
    else:
        if earlier := [other for other in range(step.chain, index) if steps[other].chain == step.chain]:
            side = _find_right_side(document, steps, earlier[-1])
        else:
            side = find_side_tokens(before, step.left, from_end=True)
        old_latex, new_latex = to_latex(old.left), to_latex(new.left)
    if side:
        yield from propose_edits(side, [*before, *after], old_latex, new_latex)


def _find_right_side(document: Document, steps: Sequence[Step], index: int) -> list[Token]:
    later_signs = {step.position for step in steps[index + 1 : index + 2] if not step.brace}
    tokens = _split_tokens(document, steps[index])[1][1:]
    return find_side_tokens(
        [*takewhile(lambda token: token.position not in later_signs, tokens)], steps[index].right
    )


def _format_right(goal: Relation) -> str:
    """Return the LaTeX of the right side, with the decimal places of an approximation."""
    text = claim_to_latex(replace(goal, scope=Scope()))
    return text.removeprefix(f"{to_latex(goal.left)} {SIGNS[goal.sign]} ")


def _split_tokens(document: Document, step: Step) -> tuple[Sequence[Token], Sequence[Token]]:
    """Return the tokens of the step's formula before its relation sign, and those from the sign on."""
    block = document.blocks[step.block]
    for formula in block.parts if isinstance(block, Prose) else (block,):
        tokens = formula.tokens if isinstance(formula, Formula) else ()
        for index, token in enumerate(tokens):
            if token.position == step.position:
                return tokens[:index], tokens[index:]
    return (), ()
