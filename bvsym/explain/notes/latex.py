"""Convert LaTeX prose with pylatexenc."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase

from pylatexenc import latex2text, latexencode, latexwalker, macrospec
from pylatexenc.latexwalker import (
    LatexCharsNode,
    LatexEnvironmentNode,
    LatexGroupNode,
    LatexMacroNode,
    LatexMathNode,
    LatexNode,
    LatexSpecialsNode,
)

from bvsym.documents import formula_of
from bvsym.documents.model import Document
from bvsym.explain.model import Code, Heading, Math, Span, Style, Table, Text, format_plain_text
from bvsym.explain.notes import latex_commands as commands
from bvsym.explain.notes.collector import NotesCollector
from bvsym.explain.notes.placeholders import PLACEHOLDER

# Primitives whose arguments are not in braces, and Beamer's overlay specifications.
_UNBRACED_SYNTAX = re.compile(
    r"\\[hv]skip\s*-?[\d.]+\s*[a-z]{2}|\\let\s*\\\w+\s*=?\s*\\\w+|(?<=[a-z}])<(?=[\d+-])[\d+,.|-]+>"
    r"|\\(?:parindent|parskip|itemsep)\s*=?\s*-?[\d.]+\s*[a-z]{2}"
)
_PLAIN_DEFINITION = re.compile(r"\\[ge]?def\s*(\\[A-Za-z@]+|\\.)[^{}\n]*(?=\{)")
_ROMAN_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_MAX_EXPANSION_DEPTH = 8
# pylatexenc can encode more text symbols than it can decode.
_SYMBOLS = {
    spelling.strip("{}")[1:]: chr(code) for code, spelling in latexencode.get_builtin_uni2latex_dict().items()
} | {"textless": "<", "textgreater": ">", "textbar": "|"}

type Nodes = Sequence[LatexNode | None]


class LatexConverter:
    def __init__(self, collector: NotesCollector, document: Document) -> None:
        self._collector, self._document = collector, document
        self._to_text = latex2text.LatexNodes2Text()
        self._context = _create_context(document)
        self._theorem_names = dict(commands.THEOREM_NAMES)
        self._counter_names: dict[str, str] = {}
        self._counters: Counter[str] = Counter()
        self._current_number = ""  # what a \label here refers to
        self._lists: list[tuple[str, count[int]]] = []
        self._expansion_depth = 0

    def convert(self, text: str) -> None:
        text = _PLAIN_DEFINITION.sub(r"\\newcommand{\1}", _UNBRACED_SYNTAX.sub("", text))
        nodes = self._parse(text)
        body = next((n for n in nodes if getattr(n, "environmentname", "") == "document"), None)
        if body:
            with self._collector.capture_text():
                names = ("title", "author", "newtheorem")
                self._visit_nodes([node for node in nodes if getattr(node, "macroname", "") in names])
        self._visit_nodes(body.nodelist if body else nodes)

    def _parse(self, text: str) -> list[LatexNode]:
        return list(latexwalker.LatexWalker(text, self._context, tolerant_parsing=True).get_latex_nodes()[0])

    def _visit_nodes(self, nodes: Nodes) -> None:
        outer_styles = self._collector.styles
        for node in nodes:
            self._visit(node)
        self._collector.styles = outer_styles

    def _capture(self, nodes: Nodes) -> Text:
        with self._collector.capture_text() as text:
            self._visit_nodes(nodes)
        return text

    def _visit(self, node: LatexNode | None) -> None:
        collector = self._collector
        match node:
            case LatexCharsNode():
                for index, paragraph in enumerate(re.split(r"\n[ \t]*\n", node.chars)):
                    if index:
                        collector.end_paragraph()
                    collector.add_text(paragraph)
            case LatexGroupNode():
                self._visit_nodes(node.nodelist)
            case LatexSpecialsNode():
                collector.add_text(self._to_text.specials_node_to_text(node))
            case LatexMathNode() if PLACEHOLDER.search(node.latex_verbatim()):
                self._visit_nodes(node.nodelist)
            case LatexMathNode():
                source = "".join(child.latex_verbatim() for child in node.nodelist)
                collector.add_inline(Math(formula_of(source, self._document).latex))
            case LatexEnvironmentNode():
                self._visit_environment(node)
            case LatexMacroNode():
                self._visit_macro(node)

    def _visit_macro(self, node: LatexMacroNode) -> None:
        collector, name, arguments = self._collector, node.macroname, _get_arguments(node)
        if name in commands.INVISIBLE_COMMANDS:
            pass
        elif name in commands.HEADING_LEVELS and arguments:
            self._add_heading(name, arguments[-1], is_numbered=arguments[0] is None)
        elif name in commands.STYLE_COMMANDS:
            with collector.apply_style(commands.STYLE_COMMANDS[name]):
                self._visit_nodes(arguments[-1:])
        elif name in commands.STYLE_SWITCHES:
            collector.styles |= {commands.STYLE_SWITCHES[name]}
        elif name in commands.WRAPPER_COMMANDS:
            self._visit_nodes(arguments[-1:])
        elif name in commands.REFERENCE_TEMPLATES and arguments:
            for index, label in enumerate(_get_source(arguments[-1]).split(",")):
                collector.add_text(", " * bool(index))
                collector.add_reference(label, commands.REFERENCE_TEMPLATES[name])
        elif name in commands.OTHER_COMMANDS and arguments:
            self._visit_structural_macro(name, arguments)
        elif name in ("\\", "newline", "par", "linebreak"):
            collector.end_paragraph()
        elif name == "verb":
            collector.add_inline(Span(getattr(node.nodeargd, "verbatim_text", ""), frozenset({Style.CODE})))
        elif "\\" + name in self._document.macros:
            self._expand_macro(node)
        elif text := commands.UNITS.get(name) or self._to_text.macro_node_to_text(node) or _SYMBOLS.get(name):
            collector.add_text(text + " " * bool(node.macro_post_space and not text[-1].isalpha()))
        else:
            collector.add_inline(Span("\\" + name, frozenset({Style.CODE})))
            collector.add_text(" ")
            self._visit_nodes(arguments)

    def _visit_structural_macro(self, name: str, arguments: Nodes) -> None:
        collector, last = self._collector, arguments[-1]
        match name:
            case "title":
                collector.title = self._capture([last])
            case "author" | "subtitle" | "caption":
                collector.end_paragraph()
                with collector.apply_style(Style.EMPHASIS):
                    self._visit(last)
                collector.end_paragraph()
            case "enquote":
                for part in ("“", *self._capture([last]), "”"):
                    collector.add_inline(part)
            case "item":
                self._start_item(last)
            case "bibitem":
                collector.end_paragraph()
                collector.add_text(f"[{_get_source(last)}] ")
            case "label":
                collector.numbers[_get_source(last)] = self._current_number or _get_source(last)
            case "footnote":
                for part in (" (", *self._capture([last]), ")"):
                    collector.add_inline(part)
            case "includegraphics":
                collector.add_inline(Span(f"[Figure: {_get_source(last)}]", frozenset({Style.EMPHASIS})))
            case "url" | "href":
                address = _get_source(last if name == "url" else arguments[-2])
                text = address if name == "url" else format_plain_text(self._capture([last]))
                collector.add_inline(Span(text, target=address) if re.match("https?://", address) else text)
            case "SI" | "qty":
                self._visit(arguments[-2])
                collector.add_text("\N{NO-BREAK SPACE}")
                self._visit(last)
            case "newtheorem":
                environment = _get_source(arguments[1])
                self._theorem_names[environment] = format_plain_text(self._capture([arguments[3]]))
                self._counter_names[environment] = (
                    "" if arguments[0] else _get_source(arguments[2]) or environment
                )
            case _:
                note = format_plain_text(self._capture(arguments[1:-1]))
                collector.add_text(f"[{', '.join(filter(None, (_get_source(last), note)))}]")

    def _expand_macro(self, node: LatexMacroNode) -> None:
        formula = formula_of(node.latex_verbatim(), self._document)
        if formula.flaw or self._expansion_depth >= _MAX_EXPANSION_DEPTH:
            self._collector.add_text(node.latex_verbatim())
            return
        self._expansion_depth += 1
        self._visit_nodes(self._parse(formula.latex))
        self._expansion_depth -= 1
        self._collector.add_text(" " * bool(node.macro_post_space and not any(_get_arguments(node))))

    def _add_heading(self, command: str, title: LatexNode | None, is_numbered: bool = False) -> None:
        level, number = commands.HEADING_LEVELS[command], ""
        numbered_commands = ["chapter", "section", "subsection", "subsubsection"]
        if is_numbered and command in numbered_commands:
            depth = numbered_commands.index(command) + 1
            self._counters[command] += 1
            for deeper in numbered_commands[depth:]:
                self._counters[deeper] = 0
            first = 0 if self._counters["chapter"] else 1
            number = ".".join(str(self._counters[name]) for name in numbered_commands[first:depth])
            self._current_number = number
        if text := self._capture([title]):
            self._collector.add_block(Heading(level, text, number))

    def _start_item(self, custom_label: LatexNode | None) -> None:
        collector = self._collector
        collector.end_paragraph(keeps_empty=bool(collector.marker))
        environment, counter = self._lists[-1] if self._lists else ("itemize", count(1))
        if custom_label:
            with collector.apply_style(Style.STRONG):
                self._visit(custom_label)
            collector.add_text(" ")
        elif environment == "itemize":
            collector.marker = "•"
        else:
            number = next(counter)
            letters = {"a": ascii_lowercase, "i": _ROMAN_NUMERALS}.get(environment.strip("()."), ())
            self._current_number = letters[number - 1] if number <= len(letters) else str(number)
            collector.marker = re.sub("[1ai]", self._current_number, environment)

    def _visit_environment(self, node: LatexEnvironmentNode) -> None:
        collector, name, arguments = self._collector, node.environmentname, _get_arguments(node)
        source, children = node.latex_verbatim(), node.nodelist
        collector.end_paragraph()
        if name == "comment":
            return
        if name in commands.VERBATIM_ENVIRONMENTS and not PLACEHOLDER.search(source):
            collector.add_block(Code("\n".join(source.splitlines()[1:-1])))
        elif name == "tikzpicture":
            collector.add_inline(Span("[Figure]", frozenset({Style.EMPHASIS})))
        elif name in commands.TABLE_ENVIRONMENTS:
            self._add_table(children)
        elif name in ("enumerate", "itemize", "description", "quote", "quotation"):
            self._lists.append((self._get_list_style(name, arguments), count(1)))
            collector.depth += 1
            self._visit_nodes(children)
            collector.end_paragraph(keeps_empty=True)
            collector.depth -= 1
            self._lists.pop()
        else:
            if (
                re.fullmatch(r"[a-z]{0,3}frame[iv2]?", name)
                and children
                and isinstance(children[0], LatexGroupNode)
            ):
                self._add_heading("frametitle", children[0])
                children = children[1:]
            elif name.endswith("block") and arguments:
                self._add_heading("paragraph", arguments[-1])
            elif name.rstrip("*") in (*self._theorem_names, *commands.UNNUMBERED_ENVIRONMENTS):
                self._start_theorem(name, arguments)
            self._visit_nodes(children)
        collector.end_paragraph()

    def _get_list_style(self, name: str, arguments: Nodes) -> str:
        """Return `itemize`, or the marker of the first item of an enumeration, such as `1.` or `(a)`."""
        if name != "enumerate":
            return "itemize"
        option = _get_source(arguments[0]) if arguments else ""
        for command, first in ((r"\alph*", "a"), (r"\roman*", "i"), (r"\arabic*", "1")):
            option = option.removeprefix("label=").replace(command, first)
        depth = sum(style != "itemize" for style, _ in self._lists)
        return option if re.fullmatch(r"\(?[1ai][.)]?", option) else ("1.", "(a)", "i.")[depth % 3]

    def _start_theorem(self, name: str, arguments: Nodes) -> None:
        label = self._theorem_names.get(name.rstrip("*"), name.rstrip("*").capitalize())
        if name in self._theorem_names and (counter := self._counter_names.get(name, name)):
            self._counters[f"theorem {counter}"] += 1
            self._current_number = str(self._counters[f"theorem {counter}"])
            label += f" {self._current_number}"
        self._collector.label = f"{label}."
        if title := self._capture(arguments):
            for part in ("(", *title, ") "):
                self._collector.add_inline(part)

    def _add_table(self, nodes: Nodes) -> None:
        cells: list[list[list[LatexNode | None]]] = [[[]]]
        for node in nodes:
            if getattr(node, "macroname", "") in ("\\", "tabularnewline"):
                cells.append([[]])
            elif getattr(node, "specials_chars", "") == "&":
                cells[-1].append([])
            else:
                cells[-1][-1].append(node)
        if rows := [row for row in ([*map(self._capture, row)] for row in cells) if any(row)]:
            width = max(map(len, rows))
            header, *body = ([*row, *[()] * (width - len(row))] for row in rows)
            self._collector.add_block(Table(header, body))


def _get_arguments(node: LatexMacroNode | LatexEnvironmentNode) -> Nodes:
    return list(node.nodeargd.argnlist) if node.nodeargd else []


def _get_source(argument: LatexNode | None) -> str:
    """Return the source text of `argument` without its delimiters."""
    source: str = argument.latex_verbatim() if argument else ""
    return source[1:-1].strip() if isinstance(argument, LatexGroupNode) else source


def _create_context(document: Document) -> macrospec.LatexContextDb:
    signatures = {
        name[1:]: ("{" * macro.argument_count).replace("{", "[", macro.default is not None)
        for name, macro in document.macros.items()
    }
    signatures |= commands.INVISIBLE_COMMANDS | commands.WRAPPER_COMMANDS | commands.OTHER_COMMANDS
    sources = "".join(source.text for source in document.sources.values())
    theorems = [*re.findall(r"\\newtheorem\*?\s*\{(\w+)\}", sources), *commands.THEOREM_NAMES]
    environments = dict.fromkeys((*theorems, *commands.UNNUMBERED_ENVIRONMENTS), "[")
    environments |= commands.ENVIRONMENT_SIGNATURES
    context = latexwalker.get_default_latex_context_db()
    context.add_context_category(
        "bvsym",
        macros=[macrospec.MacroSpec(*entry) for entry in signatures.items()],
        environments=[macrospec.EnvironmentSpec(*entry) for entry in environments.items()],
        prepend=True,
    )
    return context
