"""The public walkthrough type."""

from bvsym.explain.model import WalkthroughData
lazy from bvsym.explain.formats.markdown import render_markdown


class Walkthrough(WalkthroughData):
    """Notes in which each step has its verdict and its reasons. It typesets itself in Jupyter."""

    def _repr_markdown_(self) -> str:
        return render_markdown(self)
