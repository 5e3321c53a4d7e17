import subprocess
import sys
from dataclasses import replace

from sympy import Identity, Inverse, MatrixSymbol, symbols

from bvsym.explain.model import NotebookCell
from bvsym.explain.sympy_check import build_sympy_blocks
from bvsym.lessons.sympy_derivations import cancel_gram_matrix, derive_all


def test_derive_all_reaches_expected_results():
    derivations = derive_all()
    assert [derivation.holds for derivation in derivations] == [True] * 4
    assert derivations[-1].format_sides()[-1] == "d + 1"
    assert not replace(derivations[-1], expected=symbols("N")).holds


def test_cancel_gram_matrix_leaves_other_products():
    x = MatrixSymbol("X", *symbols("n p", integer=True, positive=True))
    gram = x.T * x
    assert cancel_gram_matrix([Inverse(gram), x.T, x], gram) == Identity(x.cols)
    assert cancel_gram_matrix([x, Inverse(gram), x.T], gram).args == (x, Inverse(gram), x.T)


def test_notebook_cell_runs_without_bvsym():
    [cell] = [block for block in build_sympy_blocks() if isinstance(block, NotebookCell)]
    code = f"import sys; sys.modules['bvsym'] = None\n{cell.code}"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.count(" holds") == 4
