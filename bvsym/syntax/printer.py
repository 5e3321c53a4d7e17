"""Printing of a tree as canonical LaTeX, which parses back to the same tree."""

from collections.abc import Callable, Iterable
from typing import Any

from bvsym.syntax import tree
from bvsym.syntax.tree import Node, memoize_on_node

_FONTS = {"bold": "boldsymbol", "upright": "mathrm", "sans": "mathsf", "calligraphic": "mathcal"}
_FONTS |= {"blackboard": "mathbb", "fraktur": "mathfrak", "script": "mathscr"}
_BRACKETS = {"": ("", ""), "{}": (r"\{", r"\}"), "norm": (r"\|", r"\|"), "<>": (r"\langle ", r" \rangle")}
_BRACKETS |= {"floor": (r"\lfloor ", r" \rfloor"), "ceil": (r"\lceil ", r" \rceil")}
_DIVIDERS = {"|": r" \mid ", ";": "; ", ":": " : ", r"\|": r" \| "}
_REDUCTIONS = {"argmin": r"\operatorname*{arg\,min}", "argmax": r"\operatorname*{arg\,max}"}
_WIDE_ACCENTS = {"hat": "widehat", "bar": "overline", "tilde": "widetilde"}


@memoize_on_node
def to_latex(node: Node) -> str:
    return _PRINTERS[type(node)](node)


def _join_nodes(nodes: Iterable[Node], separator: str = ", ") -> str:
    return separator.join(map(to_latex, nodes))


def _apply_font(text: str, font: str) -> str:
    return f"\\{_FONTS[font]}{{{text}}}" if font else text


def _print_symbol(node: tree.Symbol) -> str:
    is_phrase = node.font == "upright" and not node.name.isalpha()
    text = rf"\text{{{node.name}}}" if is_phrase else _apply_font(node.name, node.font)
    for accent in node.accents:
        text = f"\\{accent}{{{text}}}"
    return text


def _print_script(mark: str, node: Node | None) -> str:
    if node is None:
        return ""
    text = to_latex(node)
    return mark + text if len(text) == 1 else f"{mark}{{{text}}}"


def _print_scripted(node: tree.Scripted) -> str:
    base = to_latex(node.base)
    base = f"{{{base}}}" if isinstance(node.base, tree.Scripted) else base
    return base + _print_script("_", node.sub) + "'" * node.primes + _print_script("^", node.sup)


def _print_sum(node: tree.Sum) -> str:
    (sign, first), *others = node.terms
    start = {"+": "", "-": "-"}.get(sign, sign + " ") + to_latex(first)
    return " ".join([start, *(f"{sign} {to_latex(term)}" for sign, term in others)])


def _print_product(node: tree.Product) -> str:
    pieces = []
    for before, factor in zip((None, *node.factors), node.factors, strict=False):
        text = to_latex(factor)
        called = text[0] == "(" and isinstance(before, tree.Symbol | tree.Scripted)
        pieces.append(text if before is None or called else " " + text)
    return "".join(pieces)


def _print_bracket(node: tree.Bracket) -> str:
    left, right = _BRACKETS.get(node.kind) or (node.kind[0], node.kind[1])
    split = len(node.given) if node.condition_start is None else node.condition_start
    dividers = _DIVIDERS.get(node.divider, ", "), _DIVIDERS[";" if node.divider == "|" else "|"]
    groups = zip(dividers, (node.given[:split], node.given[split:]), strict=True)
    given = "".join(divider + _join_nodes(group) for divider, group in groups if group)
    return f"{left}{_join_nodes(node.items)}{given}{right}"


def _print_relation(node: tree.Relation) -> str:
    first, *others = map(to_latex, node.operands)
    return " ".join([first, *(f"{sign} {other}" for sign, other in zip(node.signs, others, strict=True))])


def _print_application(node: tree.Apply) -> str:
    operand = _print_bracket(node.operand)
    if node.operator == "factorial":
        return operand + "!"
    if node.operator == "binomial":
        return rf"\binom{{{_join_nodes(node.operand.items, '}{')}}}"
    if node.operator == "indicator" and not node.operand.kind:
        return f"{to_latex(node.head)}_{{{operand}}}"
    return to_latex(node.head) + ("" if node.operand.kind else r"\, ") + operand


def _print_binding(binding: tree.Binding, shared_stop: Node | None) -> str:
    name = to_latex(binding.variable)
    if binding.domain is not None:
        return rf"{name} \in {to_latex(binding.domain)}"
    if binding.stop is None or binding.stop == shared_stop:
        return name if binding.start is None else f"{name}={to_latex(binding.start)}"
    if binding.start is None:
        return rf"{name} \to {to_latex(binding.stop)}"
    return rf"{name} = {to_latex(binding.start)}, \dots, {to_latex(binding.stop)}"


def _print_reduction(node: tree.Reduction) -> str:
    stop = node.bindings[0].stop if node.bindings and not node.operator.startswith("lim") else node.stop
    subscript = ", ".join(
        [*(_print_binding(binding, stop) for binding in node.bindings), *map(to_latex, node.conditions)]
    )
    name = _REDUCTIONS.get(node.operator, "\\" + node.operator)
    return f"{name}{f'_{{{subscript}}}' if subscript else ''}{_print_script('^', stop)} {to_latex(node.body)}"


def _print_integral(node: tree.Integral) -> str:
    binding = node.binding
    limits = _print_script("_", binding.start or binding.domain) + _print_script("^", binding.stop)
    variable = to_latex(binding.variable)
    differential = f"{to_latex(node.measure)}({variable})" if node.measure else variable
    return rf"\int{limits} {to_latex(node.body)} \, \mathrm{{d}}{differential}"


def _print_derivative(node: tree.Derivative) -> str:
    order, body = f"^{node.order}" if node.order > 1 else "", to_latex(node.body)
    if node.notation == "nabla":
        variables = _join_nodes(dict.fromkeys(node.variables))
        return rf"\nabla{f'_{{{variables}}}' if variables else ''}{order} {body}"
    d = r"\partial" if node.notation == "partial" else r"\mathrm{d}"
    return rf"\frac{{{d}{order} {body}}}{{{d} {_join_nodes(node.variables, f' {d} ')}}}"


def _print_evaluated(node: tree.Evaluated) -> str:
    body = node.body
    grouped = isinstance(body, tree.Bracket) and body.kind == "()" and len(body.items) == 1 and not body.given
    text = _join_nodes(body.items) if grouped and isinstance(body, tree.Bracket) else to_latex(body)
    return rf"\left. {text} \right|{_print_script('_', node.lower)}{_print_script('^', node.upper)}"


def _print_environment(name: str, rows: Iterable[str]) -> str:
    return rf"\begin{{{name}}} " + r" \\ ".join(rows) + rf" \end{{{name}}}"


def _print_cases(node: tree.Cases) -> str:
    otherwise = r"\text{otherwise}"
    rows = (f"{to_latex(value)} & {to_latex(when) if when else otherwise}" for value, when in node.branches)
    return _print_environment("cases", rows)


def _print_root(node: tree.Root) -> str:
    return rf"\sqrt{f'[{to_latex(node.degree)}]' if node.degree else ''}{{{to_latex(node.radicand)}}}"


_PRINTERS: dict[type[Node], Callable[[Any], str]] = {
    tree.Number: lambda node: _apply_font(node.text, node.font),
    tree.Symbol: _print_symbol,
    tree.Accented: lambda node: f"\\{_WIDE_ACCENTS.get(node.accent, node.accent)}{{{to_latex(node.base)}}}",
    tree.Scripted: _print_scripted,
    tree.Sum: _print_sum,
    tree.Product: _print_product,
    tree.Binary: lambda node: f"{to_latex(node.left)} {node.operator} {to_latex(node.right)}",
    tree.Quotient: lambda node: rf"\frac{{{to_latex(node.numerator)}}}{{{to_latex(node.denominator)}}}",
    tree.Root: _print_root,
    tree.Bracket: _print_bracket,
    tree.Listing: lambda node: _join_nodes(node.items),
    tree.Relation: _print_relation,
    tree.Apply: _print_application,
    tree.Reduction: _print_reduction,
    tree.Integral: _print_integral,
    tree.Derivative: _print_derivative,
    tree.Evaluated: _print_evaluated,
    tree.Matrix: lambda node: _print_environment("bmatrix", (_join_nodes(row, " & ") for row in node.rows)),
    tree.Cases: _print_cases,
}
