"""Build walkthroughs of user documents and of the bundled lessons."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bvsym.check.checker import Checker, Declarations, Paths, to_declaration_list, to_path_list
from bvsym.check.scheduler import Progress
from bvsym.documents import read_context, read_file
from bvsym.documents.model import Document
from bvsym.errors import InputError
from bvsym.explain.builder import WalkthroughBuilder
from bvsym.explain.model import Block, Givens, Heading, Text
from bvsym.explain.source import build_check_cell
from bvsym.explain.walkthrough import Walkthrough
from bvsym.lessons.catalog import Lesson, load_lessons


@dataclass(frozen=True)
class Chapter:
    """A document and the captions of its main results, keyed by line number."""

    document: Document
    captions: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def from_file(
        cls, path: str | Path, context: Paths = (), declare: Declarations = (), root: str | Path | None = None
    ) -> Chapter:
        declarations = read_context(to_path_list(context), to_declaration_list(declare), root=root)
        return cls(read_file(path, declarations, root=root))

    @classmethod
    def from_lesson(cls, lesson: Lesson) -> Chapter:
        captions = {line: result.caption for result in lesson.results for line in result.lines}
        return cls(read_file(lesson.path), captions)

    def build_blocks(self, builder: WalkthroughBuilder) -> tuple[Text, list[Block]]:
        """Return the title that the document declares, and its blocks."""
        title, blocks = builder.build_blocks(self.document, self.captions)
        return title, [*blocks, build_check_cell(self.document)]


def explain_file(
    path: str | Path,
    *,
    context: Paths = (),
    declare: Declarations = (),
    root: str | Path | None = None,
    progress: Progress | None = None,
) -> Walkthrough:
    """Check the document at `path` and explain its steps. The keyword arguments are those of `Checker`."""
    builder = WalkthroughBuilder(checker=Checker(evidence=True, progress=progress))
    return build_walkthrough([Chapter.from_file(path, context, declare, root)], builder)


def explain_lesson(name: str) -> Walkthrough:
    """Explain the bundled lesson `name`, such as `ridge`, or every lesson of the part `course`."""
    return build_walkthrough(
        load_lesson_chapters(name), WalkthroughBuilder(), ["A short course on bias and variance"]
    )


def load_lesson_chapters(name: str) -> list[Chapter]:
    """Load the lesson called `name`, or all lessons of the part called `name`."""
    chapters = [
        Chapter.from_lesson(lesson) for lesson in load_lessons() if name in (lesson.name, lesson.part)
    ]
    if not chapters:
        names = ", ".join(lesson.name for lesson in load_lessons())
        raise InputError(f"there is no lesson {name!r}; choose course, or one of {names}")
    return chapters


def build_walkthrough(
    chapters: Sequence[Chapter], builder: WalkthroughBuilder, title: Text = ()
) -> Walkthrough:
    """Build one walkthrough from `chapters`. A single chapter supplies the title itself."""
    built = [chapter.build_blocks(builder) for chapter in chapters]
    blocks = [*chapter_blocks for _, chapter_blocks in built]
    if len(chapters) == 1 and built[0][0]:
        title = built[0][0]
    elif len(chapters) == 1:
        title = [Path(chapters[0].document.path).name]
        headings = [block for block in blocks if isinstance(block, Heading)]
        first_block = next((block for block in blocks if not isinstance(block, Givens)), None)
        opens_notes = bool(headings) and headings[0] is first_block and headings[0].level == 1
        if headings and (opens_notes or all(other.level > headings[0].level for other in headings[1:])):
            title = headings[0].text
            blocks.remove(headings[0])
    inputs = [
        str(path)
        for document in (chapter.document for chapter in chapters)
        for path in (document.path, *document.includes, *document.dependencies)
    ]
    return Walkthrough(title, renumber_headings(blocks), builder.report, inputs)


def renumber_headings(blocks: Iterable[Block], top_level: int = 1) -> list[Block]:
    """Renumber the heading levels of `blocks` consecutively, starting at `top_level`."""
    blocks = list(blocks)
    levels = sorted({block.level for block in blocks if isinstance(block, Heading)})
    return [
        replace(block, level=top_level + levels.index(block.level)) if isinstance(block, Heading) else block
        for block in blocks
    ]
