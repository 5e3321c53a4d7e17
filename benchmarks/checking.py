"""Checking, beside Math-Verify and beside the import of SymPy. Each time is that of a whole process."""

import json
import os
import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measurement import Row, measure_process
from bvsym.check import check_files, proofs_folder

CASES = Path(__file__).parent.parent / "tests" / "data" / "cases"
BVSYM = [sys.executable, "-m", "bvsym"]
LABEL = re.compile(r"% expect: (\S+)\s*$")

# The peer is handed each step's two sides, with the macros already expanded.
PEER = """
import json, logging, sys
from math_verify import parse, verify
logging.disable()
sides = json.load(open(sys.argv[1]))
print(json.dumps([verify(parse(f"${left}$"), parse(f"${right}$")) for left, right in sides]))
"""
ASSUMPTION = r"""
% bvsym: let a_{<k>} \in \mathbb{R}
% bvsym: assume a_{<k>} > a_{<j>}
\[ a_{<k>} + 1 > a_{<j>} \]"""
SECTION = r"""
\section{Part <k>}
% bvsym: reset
% bvsym: let X \in \mathbb{R}^{n \times p}: full column rank
% bvsym: let w \in \mathbb{R}^p
% bvsym: let t \in \mathbb{R}^n
% bvsym: let a, b \in \mathbb{R}
% bvsym: let e \in \mathbb{R}^n \sim (0, <k> \sigma^2 I)
% bvsym: let y_i \sim (\mu, <k> \sigma^2) for i = 1, \ldots, n: iid
% bvsym: define H = X (X^T X)^{-1} X^T
The loss, its gradient and the size of its residuals follow.
\begin{align*}
\|X w - <k> t\|^2 &= (X w - <k> t)^T (X w - <k> t) \\
&= w^T X^T X w - 2 \cdot <k> t^T X w + <k>^2 t^T t
\end{align*}
\[ \nabla_w (\|X w - <k> t\|^2 + <j> \|w\|^2) = 2 X^T (X w - <k> t) + 2 \cdot <j> w \]
\begin{align*}
\mathbb{E}[\|e - <j> H e\|^2] &= <k> \sigma^2 \mathrm{Tr}((I - <j> H)^2) \\
&= <k> \sigma^2 (n - 2 \cdot <j> p + <j>^2 p)
\end{align*}
An average of the labels has these moments.
\[ \mathbb{E}\left[\frac{<j>}{n} \sum_{i=1}^n y_i\right] = <j> \mu \]
\[ \mathrm{Var}\left(\frac{<j>}{n} \sum_{i=1}^n y_i\right) = \frac{<j>^2 \cdot <k> \sigma^2}{n} \]
\[ (<k> H - I)^T H = (<k> - 1) H \]
\[ \frac{a^2 - <k>^2 b^2}{a + <k> b} = a - <k> b \]
\[ (<j> a - <k> b)^2 = <j>^2 a^2 <sign> 2 \cdot <j> \cdot <k> a b + <k>^2 b^2 \]
"""


def build_book(step_count: int) -> str:
    """Return sections of ten steps, no two steps alike. One step in a hundred is false."""
    generator = random.Random(0)
    return "".join(
        SECTION.replace("<k>", str(index + 2))
        .replace("<j>", str(generator.randrange(2, 1000)))
        .replace("<sign>", "+" if index % 10 == 9 else "-")
        for index in range(step_count // 10)
    )


def build_linked_assumptions(count: int) -> str:
    """Return `count` variables, each assumed to exceed the one before, with a step about each pair."""
    pairs = (
        ASSUMPTION.replace("<k>", str(index)).replace("<j>", str(index - 1)) for index in range(2, count + 1)
    )
    return "% bvsym: let a_{1} \\in \\mathbb{R}" + "".join(pairs)


def measure_labelled_steps(directory: Path) -> Iterator[Row]:
    labelled = [
        (step, label[1])
        for step in check_files(CASES).steps
        if step.written and not step.brace and (label := LABEL.search(step.source))
    ]
    equations = [
        (step.written, label) for step, label in labelled if step.written and step.written.sign == "="
    ]
    (directory / "sides.json").write_text(json.dumps([(step.left, step.right) for step, _ in equations]))
    peer = measure_process([sys.executable, "-c", PEER, str(directory / "sides.json")])
    answers = list(zip(json.loads(peer.output), (label == "true" for _, label in equations), strict=True))
    right_count = sum(
        step.verdict.holds if label == "true" else step.verdict.fails for step, label in labelled
    )
    note = (
        f"bvsym is right on {right_count} of {len(labelled)} steps; of the equations, Math-Verify confirms "
        f"{answers.count((True, True))} of {sum(is_true for _, is_true in answers)} true ones and "
        f"{answers.count((True, False))} that are not"
    )
    command = [*BVSYM, "check", str(CASES), "--format", "json"]
    wall_seconds = measure_process(command, 2).wall_seconds
    yield Row(
        "the labelled steps, wall time", "Math-Verify", wall_seconds, peer.wall_seconds, "3x faster", note
    )
    cpu_seconds = measure_process([*command, "--jobs", "1"]).cpu_seconds
    yield Row("the same in one process, CPU time", "Math-Verify", cpu_seconds, peer.cpu_seconds, "2x faster")


def measure_start_up() -> Iterator[Row]:
    peer_seconds = measure_process([sys.executable, "-c", "import sympy"], 7).wall_seconds
    page = proofs_folder() / "lecture" / "7-in-sample-error.md"
    for work, arguments, goal in (
        ("bvsym --help", ["--help"], "3x faster"),
        (f"a page of {len(check_files(page).steps)} steps", ["check", str(page)], "at most 2x its time"),
    ):
        yield Row(
            work, "import sympy", measure_process([*BVSYM, *arguments], 7).wall_seconds, peer_seconds, goal
        )


def measure_growth(directory: Path, build: Callable[[int], str], size: int, work: str, goal: str) -> Row:
    """Compare the documents that `build` returns for `size` and for a tenth of it."""
    measurements = []
    for count in (size, size // 10):
        (directory / "book.tex").write_text(build(count))
        measurements.append(
            measure_process([*BVSYM, "check", str(directory / "book.tex"), "--format", "json"])
        )
    whole, tenth = measurements
    verdicts = ", ".join(
        f"{count} {verdict}" for verdict, count in json.loads(whole.output)["summary"].items()
    )
    note = f"{verdicts}; {whole.megabytes:.0f} MB in the largest process; {os.cpu_count()} cores"
    return Row(f"{size:,} {work}", "a tenth of them", whole.wall_seconds, tenth.wall_seconds, goal, note)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield from measure_labelled_steps(directory)
        yield from measure_start_up()
        yield measure_growth(
            directory, build_linked_assumptions, 300, "linked assumptions", "at most 12x its time"
        )
        yield measure_growth(directory, build_book, 2000, "steps of a book", "at most 11x its time")
