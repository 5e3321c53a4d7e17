"""The text-mode LaTeX commands that the converter knows beyond those of pylatexenc."""

from bvsym.explain.model import Style

HEADING_LEVELS = frozendict(
    part=1, chapter=1, section=2, subsection=3, subsubsection=4, frametitle=5, paragraph=6, subparagraph=6
)
STYLE_COMMANDS = frozendict(
    emph=Style.EMPHASIS,
    textit=Style.EMPHASIS,
    textsl=Style.EMPHASIS,
    underline=Style.EMPHASIS,
    textbf=Style.STRONG,
    alert=Style.STRONG,
    texttt=Style.CODE,
    sout=Style.STRIKETHROUGH,
)
STYLE_SWITCHES = frozendict(
    em=Style.EMPHASIS,
    it=Style.EMPHASIS,
    itshape=Style.EMPHASIS,
    sl=Style.EMPHASIS,
    bf=Style.STRONG,
    bfseries=Style.STRONG,
    tt=Style.CODE,
    ttfamily=Style.CODE,
)
UNITS = frozendict(
    percent="%",
    degree="°",
    second="s",
    metre="m",
    meter="m",
    gram="g",
    kilo="k",
    milli="m",
    centi="c",
    per="/",
)
REFERENCE_TEMPLATES = frozendict(eqref="({})", ref="{}", cref="{}", Cref="{}", autoref="{}")
CITATION_COMMANDS = ("cite", "citep", "citet", "parencite", "textcite")
THEOREM_NAMES = frozendict(
    {
        name: name.capitalize()
        for name in ("theorem", "lemma", "proposition", "corollary", "claim", "definition")
    }
    | {name: name.capitalize() for name in ("example", "exercise", "remark", "assumption", "problem")}
)
UNNUMBERED_ENVIRONMENTS = ("proof", "solution", "abstract")
VERBATIM_ENVIRONMENTS = ("verbatim", "Verbatim", "lstlisting", "minted", "alltt", "algorithmic")
TABLE_ENVIRONMENTS = ("tabular", "tabularx", "longtable")


def _expand_table(names_by_signature: dict[str, str]) -> frozendict[str, str]:
    return frozendict({name: key for key, names in names_by_signature.items() for name in names.split()})


# A signature has `*` for an optional star, `[` for an optional argument and `{` for a required one.
INVISIBLE_COMMANDS = _expand_table(
    {
        "": """framebreak
            noindent indent centering raggedright raggedleft maketitle titlepage tableofcontents
            newpage clearpage cleardoublepage pagebreak nopagebreak smallskip medskip bigskip hfill
            vfill hfil hline toprule midrule bottomrule pause tiny scriptsize footnotesize small
            normalsize large Large LARGE huge Huge rm sf sc normalfont rmfamily sffamily scshape
            upshape mdseries selectfont relax protect xspace qed qedhere appendix allowdisplaybreaks
            sloppy makeatletter makeatother printbibliography hrule hrulefill linewidth textwidth
            ignorespaces displaystyle onslide endinput frontmatter mainmatter / - @""",
        "*[{": """vspace hspace color index pagestyle thispagestyle bibliography bibliographystyle
            usepackage documentclass hypersetup tikzset lstset usetheme graphicspath cline cmidrule
            date phantom theoremstyle pagenumbering institute addbibresource linespread nocite""",
        "[{{": "setlength addtolength setcounter addtocounter fontsize rule numberwithin markboth",
        "{{{": "definecolor addcontentsline",
        "*{[[{": "newcommand renewcommand providecommand DeclareMathOperator",
        "*{[[{{": "newenvironment renewenvironment",
    }
)
# Commands that print their last argument.
WRAPPER_COMMANDS = _expand_table(
    {
        "[{": """mbox fbox text textrm textsf textsc textup textnormal centerline only uncover visible
            num si unit""",
        "[{{": "textcolor colorbox scalebox parbox raisebox hyperlink",
        "{{{": "multicolumn multirow resizebox",
        "[[{": "makebox framebox",
    }
)
OTHER_COMMANDS = _expand_table(
    {
        "*[{": " ".join((*HEADING_LEVELS, *STYLE_COMMANDS, *REFERENCE_TEMPLATES))
        + " enquote title subtitle author caption footnote label includegraphics url bibitem",
        "*[[{": " ".join(CITATION_COMMANDS),
        "[{{": "href SI qty",
        "*{[{[": "newtheorem",
        "[": "item",
    }
)
ENVIRONMENT_SIGNATURES = _expand_table(
    {
        "[": """frame vbframe enumerate itemize description figure figure* table table* columns algorithm
            tcolorbox""",
        "[{": """tabular longtable minipage column multicols subfigure thebibliography block
            alertblock exampleblock""",
        "[{{": "tabularx wrapfigure",
    }
)
