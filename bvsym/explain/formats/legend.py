"""What each verdict means, for a reader who does not know bvsym."""

from bvsym.check import Verdict

VERDICT_MEANINGS = frozendict(
    {
        Verdict.PROVED: "True for all sizes and values that meet its assumptions.",
        Verdict.CONDITIONAL: "True, provided that the conditions listed under the step hold.",
        Verdict.REFUTED: "False: the step shows values for which its two sides differ.",
        Verdict.ILL_FORMED: "Meaningless as written: the sizes of its vectors and matrices do not fit.",
        Verdict.LIKELY_ERROR: "False however it is read, and more likely a slip than a missing premise.",
        Verdict.NEEDS_ASSUMPTION: "Not true by itself. It may follow from a premise that was not recognised.",
        Verdict.UNDECIDED: "Understood, but neither proved nor refuted. It may well be right.",
        Verdict.UNREADABLE: "Not checked, because its notation was not understood.",
    }
)
