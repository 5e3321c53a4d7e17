"""Convert Markdown, MyST and Quarto prose with markdown-it-py."""

import re
from functools import cache

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin
from mdit_py_plugins.myst_role import myst_role_plugin

from bvsym.explain.model import Code, Heading, Math, Span, Style, Table, Text, format_plain_text
from bvsym.explain.notes.collector import NotesCollector
from bvsym.explain.notes.placeholders import PLACEHOLDER

_STYLES = {"em": Style.EMPHASIS, "strong": Style.STRONG, "s": Style.STRIKETHROUGH, "dt": Style.STRONG}
_REFERENCE = re.compile(r"(?:\\(?:eq)?ref\{|\\?@ref\(|(?<!\w)@(?=eq-))([\w:.+-]*\w)[})]?")
_SPHINX_LABEL = re.compile(r"^:(?:eq)?label:`[^`\n]*`$", re.MULTILINE)
_SPHINX_ROLE = re.compile(r":(eqref|numref|ref|cite[a-z]*):(`[^`\n]*`)")
_ATTRIBUTES = re.compile(r"\s*\{[#.-][^{}\n]*\}")
_MACRO_DEFINITION = re.compile(r"\s*\\(?:(?:re)?newcommand|providecommand|def|let|DeclareMathOperator)\b")
_DIRECTIVE_OPTIONS = re.compile(r"\A(?:\s*:[\w-]+:.*\n)+")
_INVISIBLE_HTML = re.compile(r"<!--.*?-->|<(script|style)\b.*?</\1>", re.DOTALL | re.IGNORECASE)
# Only a known element whose attributes all have values is markup: `5<n and n>3` is text.
_HTML_TAG = re.compile(
    r"</?(?:a|b|big|blockquote|br|center|code|details|div|em|figcaption|figure|font|h[1-6]|hr|i|iframe|img|li"
    r"|ol|p|pre|small|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul)"
    r"(?:\s+[\w:-]+\s*=\s*(?:\"[^\"]*\"|'[^']*'|[^\s>]+))*\s*/?>",
    re.IGNORECASE,
)
_PROSE_DIRECTIVE = re.compile(
    r"prf:\w+|admonition|note|tip|hint|important|warning|caution|attention|seealso|dropdown|margin|exercise"
)
_QUARTO_KINDS = {"thm": "theorem", "lem": "lemma", "cor": "corollary", "prp": "proposition"}
_QUARTO_KINDS |= {"def": "definition", "exm": "example", "exr": "exercise"}


def _parse_multiplication_sign(state: StateInline, is_silent: bool) -> bool:
    """Keep an asterisk between two operands, as in `10*5`, from opening or closing emphasis."""
    if state.src[state.pos] != "*" or not re.fullmatch(
        r"[\w)]\*[\w(]", state.src[state.pos - 1 : state.pos + 2]
    ):
        return False
    state.pending += "" if is_silent else "*"
    state.pos += 1
    return True


@cache
def _create_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for plugin in (front_matter_plugin, footnote_plugin, deflist_plugin, admon_plugin, colon_fence_plugin):
        parser.use(plugin)
    parser.use(myst_block_plugin).use(myst_role_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.inline.ruler.before("emphasis", "multiplication_sign", _parse_multiplication_sign)
    return parser


class MarkdownConverter:
    def __init__(self, collector: NotesCollector) -> None:
        self._collector = collector

    def convert(self, text: str) -> None:
        text = _SPHINX_ROLE.sub(
            lambda role: "{eq}" * (role[1] == "eqref") + role[2], _SPHINX_LABEL.sub("", text)
        )
        self._visit_children(SyntaxTreeNode(_create_parser().parse(text)))

    def _visit_children(self, node: SyntaxTreeNode) -> None:
        for child in node.children:
            self._visit(child)

    def _capture(self, node: SyntaxTreeNode) -> Text:
        with self._collector.capture_text() as text:
            self._visit_children(node)
        return text

    def _visit(self, node: SyntaxTreeNode) -> None:
        collector = self._collector
        match node.type:
            case "text":
                self._add_text(node.content)
            case "softbreak" | "hardbreak":
                collector.add_text(" ")
            case "em" | "strong" | "s" | "dt":
                with collector.apply_style(_STYLES[node.type]):
                    self._visit_children(node)
            case "code_inline":
                with collector.apply_style(Style.CODE):
                    collector.add_text(node.content)
            case "link":
                address = str(node.attrs["href"])
                collector.target = address if re.match(r"https?://|mailto:", address) else ""
                self._visit_children(node)
                collector.target = ""
            case "image":
                description = format_plain_text(self._capture(node)) or str(node.attrs["src"])[:80]
                collector.add_inline(Span(f"[Figure: {description}]", frozenset({Style.EMPHASIS})))
            case "math_inline" | "math_inline_double" | "math_block" | "math_block_label":
                if not _MACRO_DEFINITION.match(node.content):
                    self._add_unchecked_math(node.content)
            case "myst_role" if node.meta["name"] == "eq":
                collector.add_reference(node.content, "({})")
            case "myst_role":
                collector.add_text(node.content)
            case "html_inline":
                collector.add_text(_strip_html(node.content))
            case "html_block":
                for paragraph in re.split(r"\n\s*\n", _strip_html(node.content)):
                    self._visit_children(SyntaxTreeNode(_create_parser().parseInline(paragraph)))
                    collector.end_paragraph()
            case "footnote_ref":
                collector.add_text(f"[{node.meta['id'] + 1}]")
            case _:
                self._visit_block(node)

    def _visit_block(self, node: SyntaxTreeNode) -> None:
        collector = self._collector
        match node.type:
            case "paragraph" if _MACRO_DEFINITION.match(node.children[0].content):
                pass
            case "paragraph":
                self._visit_children(node)
                collector.end_paragraph()
            case "heading":
                if text := self._capture(node):
                    collector.add_block(Heading(int(node.tag[1]), text))
            case "bullet_list" | "ordered_list":
                for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                    self._visit_indented(item, "•" if node.type == "bullet_list" else f"{number}.")
            case "footnote":
                self._visit_indented(node, f"[{node.meta['id'] + 1}]")
            case "blockquote" | "dd":
                self._visit_indented(node, "")
            case "table":
                header, *rows = (
                    [*map(self._capture, row.children)] for part in node.children for row in part.children
                )
                collector.add_block(Table(header, rows))
            case "admonition_title":
                collector.label = format_plain_text(self._capture(node)) + "."
            case "fence" | "colon_fence" | "code_block":
                self._visit_fence(node)
            case "front_matter":
                self._read_title(node.content)
            case _:
                self._visit_children(node)

    def _visit_indented(self, node: SyntaxTreeNode, marker: str) -> None:
        collector = self._collector
        collector.end_paragraph(keeps_empty=bool(collector.marker and marker))
        collector.marker = marker or collector.marker
        collector.depth += 1
        self._visit_children(node)
        collector.end_paragraph(keeps_empty=True)
        collector.depth -= 1

    def _visit_fence(self, node: SyntaxTreeNode) -> None:
        directive = re.match(r"\s*\{?\s*[#.]?([\w:]+)[^}]*\}?(.*)", node.info)
        name, argument = directive.groups() if directive else ("", "")
        is_titled = bool(_PROSE_DIRECTIVE.fullmatch(name) or name in _QUARTO_KINDS or name == "proof")
        if not (is_titled or node.type == "colon_fence" or PLACEHOLDER.search(node.content)):
            self._collector.add_block(Code(node.content.rstrip()))
            return
        self._collector.end_paragraph()
        if is_titled:
            kind = _QUARTO_KINDS.get(name, name).removeprefix("prf:").capitalize()
            self._collector.label = f"{kind}." if name != "admonition" else ""
        self.convert(f"*{argument.strip()}*\n\n" if is_titled and argument.strip() else "")
        self.convert(_DIRECTIVE_OPTIONS.sub("", node.content))

    def _add_text(self, text: str) -> None:
        for index, piece in enumerate(_REFERENCE.split(_ATTRIBUTES.sub("", text))):
            if index % 2:
                self._collector.add_reference(piece, "({})")
            else:
                self._collector.add_text(piece)

    def _add_unchecked_math(self, content: str) -> None:
        """Add a formula that the document reader passed over, as it does in the text of an image."""
        if PLACEHOLDER.search(content):
            self._collector.add_text(f"${content}$")
        else:
            self._collector.add_inline(Math(content))

    def _read_title(self, front_matter: str) -> None:
        try:
            settings = yaml.safe_load(front_matter)
        except yaml.YAMLError:
            return
        if isinstance(settings, dict) and isinstance(title := settings.get("title"), str):
            self._collector.title = self._capture(SyntaxTreeNode(_create_parser().parseInline(title)))


def _strip_html(html: str) -> str:
    return _HTML_TAG.sub(
        lambda tag: " " * tag[0].lower().startswith(("<br", "<td")), _INVISIBLE_HTML.sub("", html)
    )
