"""Convert the author's prose to blocks, with slots for the displays and declarations that were checked."""

from pathlib import Path

from bvsym.documents.files import FORMATS
from bvsym.documents.model import Document
from bvsym.explain.notes.collector import Notes, NotesCollector
from bvsym.explain.notes.equation_numbers import NumberedRow, number_equations
from bvsym.explain.notes.latex import LatexConverter
from bvsym.explain.notes.markdown import MarkdownConverter
from bvsym.explain.notes.placeholders import MaskedSources, Slot

__all__ = ["Notes", "NumberedRow", "Slot", "convert_notes"]


def convert_notes(document: Document) -> Notes:
    """Convert the sources of `document`. A text without a known suffix is taken to be Markdown."""
    sources = MaskedSources(document)
    collector = NotesCollector(sources.fragments)
    is_latex_file = FORMATS.get(Path(document.path).suffix.lower()) == "latex"
    for source in sources.get_main_sources():
        if is_latex_file or source.text.lstrip().startswith("%%latex"):
            LatexConverter(collector, document).convert(sources.mask_source(source, is_latex=True))
        else:
            MarkdownConverter(collector).convert(sources.mask_source(source, is_latex=False))
        collector.end_paragraph()
    return collector.finish(number_equations(document))
