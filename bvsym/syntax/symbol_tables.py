"""Tables of all accepted spellings. Most new notation is one more entry in one of them."""


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _make_commands(names: str) -> list[str]:
    return ["\\" + name for name in names.split()]


def _invert_table(table: dict[str, str]) -> dict[str, str]:
    """Map each space-separated spelling in the values of `table` to its key."""
    return {spelling: meaning for meaning, spellings in table.items() for spelling in spellings.split()}


GREEK = _split_words(
    """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi
    pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega
    Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
)

SYMBOLS = {
    **{"\\" + name: "\\" + name for name in (*GREEK, "ell", "infty", "hbar", "dagger", "sharp", "flat")},
    **{"\\up" + name: "\\" + name for name in GREEK},
    **{"\\var" + name: "\\" + name for name in GREEK if name[0].isupper()},
    **_invert_table(
        {
            r"\top": r"\top \intercal",
            r"\dagger": r"\dag",
            r"\dots": r"\dots \ldots \cdots \vdots \ddots \dotsc \dotsb \dotsm \dotso \hdots",
            r"\emptyset": r"\emptyset \varnothing",
            r"\#": r"\#",
            "i": r"\imath",
            "j": r"\jmath",
        }
    ),
}

RELATIONS = _invert_table(
    {
        "=": r"= \equiv",
        ":=": r"\coloneqq \coloneq \colonequals \Coloneqq \triangleq \doteq \defeq \eqdef \deq",
        "=:": r"\eqqcolon \eqcolon",
        "<": r"< \lt",
        ">": r"> \gt",
        r"\le": r"\le \leq \leqslant \leqq",
        r"\ge": r"\ge \geq \geqslant \geqq",
        r"\preceq": r"\preceq \preccurlyeq",
        r"\succeq": r"\succeq \succcurlyeq",
        r"\prec": r"\prec",
        r"\succ": r"\succ",
        r"\approx": r"\approx \simeq \cong \approxeq \thickapprox",
        r"\neq": r"\neq \ne",
        r"\in": r"\in",
        r"\ni": r"\ni",
        r"\notin": r"\notin",
        r"\sim": r"\sim \thicksim",
        r"\perp": r"\perp \bot \indep \independent \Perp \upmodels",
        r"\propto": r"\propto \varpropto",
        r"\to": r"\to \rightarrow \longrightarrow \uparrow \downarrow \rightsquigarrow \leadsto",
        r"\gets": r"\gets \leftarrow \longleftarrow",
        r"\mapsto": r"\mapsto \longmapsto",
        r"\subset": r"\subset \subseteq",
        r"\supset": r"\supset \supseteq",
        r"\ll": r"\ll \lesssim",
        r"\gg": r"\gg \gtrsim",
        r"\asymp": r"\asymp",
    }
)
LABELLED_ARROWS = {r"\xrightarrow": r"\to", r"\xleftarrow": r"\gets", r"\xlongequal": "="}
DEFINING_NOTES = {"def", "defn", "df", "definition", "delta", "triangle", "bigtriangleup", "vartriangle"}

ARROWS = _invert_table(
    {
        "implies": r"\Rightarrow \Longrightarrow \implies \therefore \Downarrow",
        "iff": r"\Leftrightarrow \Longleftrightarrow \iff \leftrightarrow \longleftrightarrow \Updownarrow",
        "implied": r"\Leftarrow \Longleftarrow \impliedby",
        "and": r"\land \wedge",
        "or": r"\lor \vee",
    }
)
# Two signs that make one, as (kind, text) of the first and the character that follows it.
LIGATURES = {
    (":", "="): ("relation", ":="),
    ("=", ":"): ("relation", "=:"),
    ("=", "="): ("relation", "="),
    ("<", "="): ("relation", r"\le"),
    (">", "="): ("relation", r"\ge"),
    ("<", "<"): ("relation", r"\ll"),
    (">", ">"): ("relation", r"\gg"),
    ("-", ">"): ("relation", r"\to"),
    ("=", ">"): ("arrow", "implies"),
    (r"\le", ">"): ("arrow", "iff"),
    (r"\perp", r"\perp"): ("relation", r"\perp"),
}

TIMES = _invert_table(
    {
        r"\cdot": r"\cdot \cdotp \centerdot \bullet",
        "*": r"* \ast \star",
        "/": r"/ \div \slash",
        r"\setminus": r"\setminus \backslash",
        **{name: name for name in _make_commands("times odot otimes circ cup cap")},
    }
)
OPENERS = _invert_table(
    {
        "(": r"( \lparen",
        "[": r"[ \lbrack",
        "{": r"\{ \lbrace",
        "<": r"\langle",
        "⌊": r"\lfloor",
        "⌈": r"\lceil",
    }
)
CLOSERS = _invert_table(
    {
        ")": r") \rparen",
        "]": r"] \rbrack",
        "}": r"\} \rbrace",
        ">": r"\rangle",
        "⌋": r"\rfloor",
        "⌉": r"\rceil",
    }
)
BARS = _invert_table({"|": r"| \vert \lvert \rvert \mid", r"\|": r"\| \Vert \lVert \rVert \parallel"})
BRACKETS = {**{kind: kind for kind in ("()", "[]", "{}", "<>", "[)", "(]")}, "⌊⌋": "floor", "⌈⌉": "ceil"}

# The item kind and canonical text of each token that takes no argument.
SIMPLE_TOKENS: dict[str, tuple[str, str]] = {
    spelling: (kind, text)
    for kind, table in {
        "symbol": SYMBOLS,
        "relation": RELATIONS,
        "arrow": ARROWS,
        "times": TIMES,
        "open": OPENERS,
        "close": CLOSERS,
        "bar": BARS,
        "sign": {sign: sign for sign in ("+", "-", r"\pm", r"\mp")},
        "comma": {",": ",", ";": ";"},
        "colon": {":": ":", r"\colon": ":", r"\vcentcolon": ":"},
        "stop": {".": "."},
        "prime": {"'": "'", r"\prime": "'"},
        "factorial": {"!": "!"},
        "percent": {r"\%": "%"},
        "reduction": {name: name[1:] for name in _make_commands("sum prod bigcup bigcap")},
        "integral": {r"\int": "1", r"\iint": "2", r"\iiint": "3", r"\intop": "1"},
        "nabla": {r"\nabla": r"\nabla", r"\grad": r"\nabla"},
        "partial": {r"\partial": r"\partial"},
        "qualifier": {r"\forall": "for all", r"\exists": "for some"},
        "remark": {r"\because": "because", r"\checkmark": "", r"\triangleright": "", r"\eqno": ""},
    }.items()
    for spelling, text in table.items()
}

FUNCTION_LETTERS = _split_words(r"f g h p q F G L P N \ell \phi \varphi \psi \pi \sigma \Gamma \Phi")
ELEMENTARY = _split_words(
    "exp log sin cos tan cot sec csc sinh cosh tanh coth sech arcsin arccos arctan arsinh arcosh artanh"
)
OPERATORS = _invert_table(
    {
        **{name: name for name in ELEMENTARY},
        "log": "log ln",
        **{f"ar{name}": f"ar{name} arc{name} a{name}" for name in ("sinh", "cosh", "tanh")},
        "variance": "Var var VAR",
        "covariance": "Cov cov COV",
        "correlation": "Corr corr Cor cor",
        "probability": "Pr Prob",
        "trace": "tr Tr trace Trace",
        "det": "det Det",
        "rank": "rank Rank rk",
        "diag": "diag Diag",
        "vec": "vec",
        "sign": "sign sgn",
    }
)
LETTER_OPERATORS = {
    ("E", "blackboard"): "expectation",
    ("E", "upright"): "expectation",
    ("V", "blackboard"): "variance",
    ("P", "blackboard"): "probability",
    ("P", "upright"): "probability",
}
REDUCTIONS = {"max", "min", "argmax", "argmin", "sup", "inf", "lim", "limsup", "liminf"}
# Commands that print their own name.
WORD_COMMANDS = {
    "\\" + word: word for word in (*OPERATORS, *REDUCTIONS, "arg", "dim", "ker") if word != "vec"
}
# Names that authors type in italics, where other runs of letters are products.
NAMES = _split_words(
    """Bias bias MSE RMSE MSPE MISE MAE RSS TSS ESS SSE SSR SST EPE Err Loss AIC BIC arg
    OLS GLS WLS MLE MAP KL SD SE SS MS GE CV sd se plim GCV LOOCV PRESS VIF MSR SSTO SSB SSW
    SXX SXY SYY Sxx Sxy Syy"""
)

FONTS = _invert_table(
    {
        "bold": r"\mathbf \boldsymbol \bm \pmb \bold \mathbfit \symbf \symbfit \symbfup \mathbold \vb",
        "upright": r"\mathrm \operatorname \operatornamewithlimits \mathup \symup \mathtt",
        "sans": r"\mathsf \symsf",
        "calligraphic": r"\mathcal \symcal",
        "blackboard": r"\mathbb \mathds \Bbb \mathbbm \symbb \mathbbold",
        "fraktur": r"\mathfrak \frak",
        "script": r"\mathscr",
        "italic": r"\mathit",
        "": r"\mathnormal",
    }
)
FONT_SWITCHES = {r"\bf": "bold", r"\rm": "upright", r"\sf": "sans", r"\cal": "calligraphic", r"\it": "italic"}
FONT_SWITCHES |= {r"\tt": "upright"}
TEXT_FONTS = _invert_table(
    {
        "upright": r"\text \textrm \textnormal \textup \mbox \hbox \texttt \textsc",
        "bold": r"\textbf",
        "sans": r"\textsf",
        "italic": r"\textit \emph \textsl",
    }
)
ACCENTS = _invert_table(
    {
        "hat": r"\hat \widehat \Hat",
        "bar": r"\bar \overline \widebar \Bar",
        "tilde": r"\tilde \widetilde \Tilde",
        "vec": r"\vec \overrightarrow",
        "check": r"\check \widecheck",
        "underline": r"\underline \underbar",
        **{name: "\\" + name for name in ("dot", "ddot", "breve")},
    }
)
TWO_ARGUMENTS = _invert_table(
    {"fraction": r"\frac \dfrac \tfrac \cfrac \nicefrac \sfrac", "binomial": r"\binom \dbinom \tbinom"}
)
INFIX = {r"\over": "fraction", r"\choose": "binomial"}

# Widths in eighteenths of an em. From `GAP` on, a space parts formulas.
SEPARATOR_WIDTH = 12
SPACES = {r"\,": 3, r"\:": 4, r"\>": 4, r"\;": 5, r"\ ": 6, "~": 6, r"\!": 0, r"\quad": 18, r"\qquad": 36}
SPACES |= {r"\enspace": 9, r"\enskip": 9, r"\thinspace": 3, r"\space": 6, r"\hfill": 36, r"\medspace": 4}

SIZES = {f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")}
SIZES |= set(_make_commands("left right middle mleft mright"))
IGNORED = {
    " ",
    "$",
    *_make_commands(
        """displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits nonumber notag pause hline
        allowbreak nobreak displaybreak relax protect xspace strut mathstrut qedhere qed square blacksquare
        Box tiny scriptsize footnotesize small normalsize large Large LARGE huge boldmath unboldmath
        negthinspace negmedspace delimsize ignorespaces noindent centering IEEEnonumber IEEEyesnumber
        numberthis MoveEqLeft smallskip medskip bigskip linebreak ( ) /"""
    ),
}
# Commands that only style their last argument, with the number of arguments before it.
WRAPPERS = {
    **dict.fromkeys(
        _make_commands(
            """cancel bcancel xcancel Aboxed ensuremath mathop mathrel mathbin mathord mathopen
            mathclose mathinner mathpunct smash mathclap mathllap mathrlap clap lefteqn shoveleft shoveright
            cramped alert structure uncover visible onslide action fbox red blue green orange purple bbox"""
        ),
        0,
    ),
    **dict.fromkeys(_make_commands("textcolor mathcolor colorbox class style htmlClass cssId"), 1),
    **dict.fromkeys(_make_commands("scalebox raisebox tikzmarknode"), 1),
    **dict.fromkeys(_make_commands("fcolorbox resizebox"), 2),
}
# Commands that are dropped with one argument, and the width that they leave.
DROPPED = {r"\phantom": 6, r"\hphantom": 6, r"\hspace": SEPARATOR_WIDTH, r"\mspace": 3}
DROPPED |= dict.fromkeys(
    _make_commands("vphantom vspace color require noalign footnote index tikzmark stepcounter"), 0
)

MATRICES = {"matrix": "", "pmatrix": "", "bmatrix": "", "Bmatrix": "", "vmatrix": "|", "Vmatrix": r"\|"}
MATRICES |= {"smallmatrix": "", "psmallmatrix": "", "bsmallmatrix": "", "array": ""}
CASES = {"cases", "dcases"}
ROW_BREAKS = ("\\\\", r"\newline", r"\cr", r"\tabularnewline")
NUMBERED_ROWS = {"align", "alignat", "flalign", "gather", "eqnarray", "IEEEeqnarray"}
ROWS = {"aligned", "alignedat", "split", "gathered", "multline", "multlined", "equation", *NUMBERED_ROWS}
ROWS |= _split_words("small footnotesize scriptsize")
PLAIN_ROWS = {r"\eqalign": "aligned", r"\displaylines": "gathered"}
WITH_COLUMN_ARGUMENT = {"array", "subarray", "alignat", "alignedat", "IEEEeqnarray", "empheq"}

# Words between formulas.
CONNECTIVES = {
    phrase: connective
    for connective, phrases in {
        "implies": "so,so that,and so,hence,and hence,thus,and thus,therefore,and therefore,then,implies,"
        "which implies,which gives,gives,i.e,that is,it follows that,we get,we have",
        "iff": "iff,if and only if,or equivalently,equivalently",
        "where": "where,with,let,define",
        "and": "and,while,whereas,but,as well as,similarly",
        "or": "or",
    }.items()
    for phrase in phrases.split(",")
}
QUANTIFIERS = {"for", "for all", "for each", "for every", "for any", "if", "when", "whenever", "provided"}
QUANTIFIERS |= {"provided that", "assuming", "given"}
# Words that stay words when they are typed as mathematics, after a space.
SMALL_WORDS = _split_words("and or for all each if when where with by since because as so hence thus")
RESTRICTIVE = r"\b(if|when|whenever|for|provided|assum\w+|suppos\w+|under|given|unless|only|where|with|iff?"
RESTRICTIVE += r"|subject|such that|s\.t|at|up to|const\w*|w\.p|w\.h\.p|otherwise|mod(ulo)?)\b"
REASONS = r"[(\[]|(by|since|because|as|using|use|from|see|apply|via|cf|due|recall|note|a\.s)\b"
