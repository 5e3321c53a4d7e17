"""Discourse cues: phrases that say how a sentence relates to the display beside it."""

import re
from enum import Enum
from functools import cache


class Cue(Enum):
    """Each value is a pattern over the lowercase words of a sentence, in which a formula is `$`."""

    DERIVES = (
        r"\b(rearrang|yield|giv(e|ing)|thus|hence|therefore|so\b|such that|th(is|ese)\b|which|substitut|plug"
        r"|insert|multipl|divid|subtract|add|appl(y|ying)|get|obtain|becomes|follows|simplif|solv|finally"
        r"|we have|integrated|again|or\b|then\b|rewrit|equivalent|combin|lead)"
    )
    CONCLUDES = (
        r"\b(thus|hence|therefore|so\b|becomes|rewrit|reformulat|simplif|reduces|follows|get\b|obtain"
        r"|(can|may) (also )?be (written|expressed)|recall)"
    )
    DEFINES = (
        r"\b(re)?(defin(e|ed|es|ing)|denote|let|call(ed)?|instead|alternative|consider|choose|take|suppose"
        r"|assume|replace|update|modif\w+|another|now)\b"
    )
    ASSUMES = (
        r"\b(assume|suppose)( further| now| also)?(( ,)?( \w+){0,5}( ,)? that)?"
        r"(( (?!then)\w+)+ be (written|expressed) as|( we have)?( the following( \w+)?)?)[ ,:()]*$"
    )
    INTRODUCES_SETTING = (
        r"^[ ,:()]*(theorem|lemma|proposition)?[ ,:()]*(\w+ ,? ?)?(let|assume|suppose|given|consider"
        r"|define)\b"
    )
    CONTINUES_SETTING = (
        r"^[ ,:()]*(where|with|and (the|let|consider|assume)|(here"
        r"|in)( \( [^)]* \))? , \$)\b(?!.*\bthen\b)"
    )
    QUALIFIES_PREVIOUS = (
        r"^[ ,:()]*(where|with|for|if|when|whenever|provided|since|because|as long as|using|assuming)\b"
    )
    GENERALIZES = (
        r"(^[ ,:()]*|\b(but|however|while|whereas|that) (, )?)(in general|in the general case|more generally)"
        r"|^[ ,:()]*otherwise|\b(general|arbitrary) case\b"
        r"|\b(drop\w*|relax\w*|remov\w+|lift\w*|without|abandon\w*|no longer \w+) (\w+ ){0,2}"
        r"(assum|condition|restrict|requir)"
        r"|\b(assumptions?|conditions?|this) (is |are |does |do )?"
        r"(not hold|fails?|violated|no longer|dropped|relaxed)"
    )
    DENIES_INDEPENDENCE = (
        r"\b(correlated|dependent(?! variable)|dependence|(not|no|without|longer) (\w+ )?(independen|iid))"
    )
    OTHER_CASE = r"otherwise|\belse\b|on the other hand|(other|opposite|second|remaining) case"
    EXAMPLE = (
        r"\b(example|for instance|eg|like \$|such as|special case|in (this|that|our"
        r"|the present) case)\b"
    )
    EXERCISE = r"^[ ,:()]*(\d\S* )*(exercise|example|problem|question|task|quiz|homework|case)s?\b"
    STARTS_CASE = (
        r"^[ ,:()]*((sub)?case (?!of|study)\S+|(in |for )?the (first|second|third|other|last"
        r"|remaining) case)\b"
        r"|^[ ,:()]*(sub)?case\b(?! of| study)"
    )
    ENDS_CASES = r"\b(both|either|all( \w+)?|each|every|any|two|three) cases?\b"
    JOINS_DISPLAYS = (
        r"^[ ,:]*((and|thus|hence|therefore|so|such|that|as well as|ie|which|gives|yields)\b[ ,:]*)+$"
    )
    SOLUTION = r"^[ ,:()]*(solution|answer|hint|proof)|\bcont(inued|d)\b"
    SETS_TO_ZERO = r"\b(set|equat|put)\w*\b.*\b(to|equal) (zero|0)\b|first.order (cond|opt)"
    SETS_TO_FORMULA = r"\b(set|equat|put)\w*\b.*\b(to|equal) \$"
    DEFINES_STRICTLY = r"\b(re)?defin(e|ed|es|ing)\b"
    QUOTES_RULE = r"\b(us(e|ed|es|ing)|appl(y|ied|ying)|employ\w*)\b"
    OPENS_CONDITION = r"\b(if|iff|when|whenever|provided( that)?)[ ,:()]*$"
    OPENS_CONSEQUENT = r"^[ ,:()]*then\b"
    MATRICES = r"\bmatri(x|ces)\b"
    LETS = r"\b(let|consider|take)\b"
    CONTRASTS = (
        r"\b(similarly|analogous\w*|likewise|version|variant|other|second|alternative\w*|while"
        r"|whereas|contrast"
        r"|convenien\w+|convention\w*|sometimes|often|some (authors|books|texts)|regulari[sz]\w+"
        r"|penali[sz]\w+|correct(ion|ed|ing)|adjust\w+)\b"
    )
    DEFINES_ANEW = r"\b(we (\w+ )?(re)?define|redefine|define (\w+ ){1,6}(as|by|to be))\b"
    RESTRICTS_PREVIOUS = (
        r"^[ ,]*((this|which|it|the \w+) )?(only )?(holds|is (only )?(true|valid)) (\w+ ){0,2}(for|if"
        r"|when|under)"
    )
    ANNOUNCES_DISPLAY = r"\b(following|follows|below)\b"
    POSES_EQUATION = (
        r"\b(solve|solving|(find|determine) (\w+ ){0,4}\$ (such that|with|satisfying|for which)"
        r"|for which (\w+ ){0,2}\$ (is|does|do we have)|consider the (\w+ )?equation|roots? of"
        r"|solutions? (of|to))"
        r"( the( \w+)? equation)?( for \$)?[ ,:]*$|\b(point|value|root|number) (\$ )?(where|at which"
        r"|such that|with) \$"
    )
    STATES_HYPOTHESIS = r"\b(null|alternative) hypothes|\bcontradiction\b"
    ANNOUNCES_CLAIM = (
        r"(^[ ,:()]*|\b(to|will|shall|must|we|us|now|next) )(show|prove|verify|claim"
        r"|conjecture)( that| the \w+)?[ ,:]*$"
    )
    ASKS_WHETHER = r"\b(whether|is it true that|(see|check|test|ask|determine) if)( \w+){0,3}[ ,:]*$"
    SUPPOSES = r"\b(assum|suppos|let\b)"
    STARTS_WITH_FOR = r"^[ ,:()]*for\b"
    DECOMPOSITION = r"\b(svd|(singular value|spectral|eigen|eigenvalue) ?decomposition)\b"
    FULL_SVD = r"\bfull (svd|singular value)"
    DERIVATIVE = r"\b(gradient|derivative|differentiat|first.order)"
    SEEKS_OPTIMUM = r"\b(minim|maxim|optim|critical|stationary|solv|vanish|set\b)"
    SOLVES = (
        r"\b(solv\w+|solutions?|steady|equilibrium|fixed point|roots?|satisf\w+|must|requir\w+|constraints?"
        r"|conditions?|want|need|seek|find \$|subject to|the equations?)\b"
    )
    APPROXIMATES = (
        r"\b(approximat|roughly|asymptotic|taylor|first order|second order|neglect|for (large|small))"
    )
    DROPS_CONSTANT = (
        r"\b(up to|ignor\w+|dropp?\w*|omit\w*|discard\w*)\b.*\b(constants?|terms?|factors?)\b|proportional"
        r"|\babsorb|\brescal|\b(constants?|terms?|factors?) (\w+ )?(suppress|dropp|ignor|omitt"
        r"|discard)|\bsuppress"
    )
    GIVES_REASON = r"\b(since|because|by|using|use[ds]?|due to|appl(y|ying)|according to|with the|from the)\b"
    ROUTINE_REASON = (
        r"\b(algebra|linearity|expand|expansion|rearrang|simplif|factor|cancel|collect|distribut(e|ing|ivity)"
        r"|complet\w+ the square|(chain|product|quotient|power) rule|given by|multiply|divid|add|subtract)"
    )
    CONSTRAINS = (
        r"\b(assum|suppos|satisf|optim|minimi|maximi|eigen|ortho|symmetr|commut|invers|invert|project|idempot"
        r"|rank|definite|diagonal|unit\b|normali|standardi|cent(re|er)|constrain|independen|uncorrelated"
        r"|unbiased|positive|negative|triangular|identity|binary|sums? to)"
    )
    CONDITIONS_ON = (
        r"\bcondition(al|ally|ed|ing)\b|\bfor (a )?(fixed|given)"
        r"|\bgiven (the \w+ )?\$ ?($|[,;:)]|and\b|the\b|\$)"
    )
    RESTRICTS_DOMAIN = (
        r"\b(negative|positive|smaller|larger) (square )?(root|solution|branch)|\bmod(ulo)?\b|\bboolean"
    )
    DESCRIBES_PARAMETERS = r"\b(scale|standard deviation|sd|precision|paramete?ri[sz]\w+|convention)\b"
    NAMES_PARAMETRIZATION = r"\bparamete?ri[sz]ation"
    ALTERS_SAMPLE = (
        r"\b(truncated|censored|sorted|reordered|(in)?creasing order|decreasing order|clipped|folded"
        r"|rounded)\b"
    )
    ALTERS_DEFINITION = r"\bnow (add|subtract|change|modify|multiply|include)\b.*\$$"
    REPEATS_WITH_CHANGE = r"^(now )?(repeat|redo)\b.*\b(in place of|instead|replaced)\b"
    STATES_DOMAIN = r"\b(otherwise|elsewhere)\b"
    ROW_GRADIENTS = r"\bgradients? (is|are|as|to be) (a |written as )?row"
    DENOMINATOR_LAYOUT = r"\bdenominator layout"
    NUMERATOR_LAYOUT = r"\bnumerator layout|\b(gradient|derivative)s? (is|are|as|to be) (a |written as )?row"


@cache
def _compile_pattern(cue: Cue) -> re.Pattern[str]:
    return re.compile(cue.value)


def has_cue(text: str, cue: Cue) -> bool:
    return _compile_pattern(cue).search(text) is not None
