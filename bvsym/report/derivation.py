"""Print a derivation for the terminal, or as LaTeX."""

from bvsym.check.derivation import Derived
from bvsym.report.console import build_line, create_console, get_verdict_style


def print_derivation(derived: Derived, latex: bool = False) -> None:
    console = create_console()
    if latex and derived.lines:
        rows = [r"\begin{align*}", derived.expression]
        for step in derived.lines:
            ending = "" if step is derived.lines[-1] else r" \\"
            rows.append(f"  &= {step.latex}{ending} % {step.reason}")
        for row in (*rows, r"\end{align*}", *([f"% {derived.message}"] if derived.message else [])):
            console.print(build_line(row))
        return
    console.print(build_line(derived.expression))
    width = max((len(step.latex) for step in derived.lines), default=0)
    for step in derived.lines:
        if 7 + width + len(step.reason) <= console.width:
            console.print(build_line(f"  = {step.latex:<{width}}   ", (step.reason, "dim")))
        else:
            console.print(
                build_line(f"  = {step.latex}"), build_line("        ", (step.reason, "dim")), sep="\n"
            )
    message = f": {derived.message}" if derived.message else ""
    console.print(build_line((derived.verdict.value, f"bold {get_verdict_style(derived.verdict)}"), message))
    for label, texts in (("uses", derived.uses), ("inferred", derived.inferred)):
        for number, text in enumerate(texts):
            console.print(build_line((f"{'' if number else label:<9}", "bold"), text))
