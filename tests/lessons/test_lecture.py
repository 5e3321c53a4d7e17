"""Tests of `bvsym lecture`."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

from bvsym.lessons.lecture import Misprint, run_lecture
from bvsym.report.lecture import print_lecture
from bvsym.report.unicode_math import to_unicode

REFERENCE = json.loads((Path(__file__).parent.parent / "data" / "reference-values.json").read_text())


@pytest.fixture(scope="module")
def lecture():
    return run_lecture()


def test_lecture_proves_theorems_and_refutes_errata(lecture):
    assert {theorem.verdict for theorem in lecture.theorems} == {"proved"}
    assert [erratum.verdict for erratum in lecture.errata] == ["refuted"] * 3
    assert all(erratum.steps[0].repair for erratum in lecture.errata)
    assert lecture.get_exit_status() == 0


def test_lecture_table_matches_reference_values(lecture):
    for model, row in zip(lecture.to_json()["models"].values(), (REFERENCE[0], REFERENCE[2]), strict=True):
        assert model["agrees"]
        for name in ("bias", "variance"):
            assert model["exact"][name]["status"] == "closed-form"
            assert float(model["exact"][name]["value"]) == pytest.approx(
                float(Fraction(row[name])), abs=1e-13
            )
    assert lecture.misprints == (Misprint("M1", "variance", "1.69", "1.68"),)


def test_lecture_with_disagreeing_simulation_exits_1(lecture):
    constant, line = lecture.models
    assert (
        replace(lecture, models=(constant, replace(line, simulated=constant.simulated))).get_exit_status()
        == 1
    )


def test_print_lecture_fits_one_screen(lecture, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    print_lecture(lecture)
    out = capsys.readouterr().out
    assert len(out.splitlines()) <= 50
    assert "1.676282395" in out
    assert "\\" not in out


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"\sigma^2 \left(1 - \frac{d + 1}{N}\right)", "σ² (1 - (d + 1)/N)"),
        (r"\frac{y_2 - y_1}{x_2 - x_1}", "(y₂ - y₁)/(x₂ - x₁)"),
        (r"(X^T X)^{-1}", "(Xᵀ X)⁻¹"),
        (r"e^{a + b}", "e^(a+b)"),
    ],
)
def test_unicode_math_preserves_grouping(latex, text):
    assert to_unicode(latex) == text
