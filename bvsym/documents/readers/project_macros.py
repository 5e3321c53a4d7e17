"""Read the macros that a Markdown project defines in its configuration, templates and scripts."""

from contextlib import suppress
from pathlib import Path

from bvsym.documents.model import Token
from bvsym.documents.reader_state import ReaderState
from bvsym.documents.readers.markdown import include_macros
from bvsym.documents.readers.scripts import parse_script_macros
from bvsym.documents.readers.yaml_settings import read_yaml_macros
from bvsym.errors import InputError

_SPHINX_CONFIGURATION = "conf.py"
_CONFIGURATION_FILES = (
    *("myst.yml", "_config.yml", "_quarto.yml", "_output.yml", "_bookdown.yml", "mkdocs.yml", "mkdocs.yaml"),
    _SPHINX_CONFIGURATION,
)
# Jekyll and Jupyter Book load these without naming them in the configuration.
_TEMPLATE_PATTERNS = ("_layouts/*.html", "_includes/*.html", "_static/*.js")
_BOOKDOWN_INDEX = "index.Rmd"
_MAX_TEMPLATES = 100


def read_project_macros(state: ReaderState) -> None:
    """Read the macros of the nearest project configuration above the document, within the root."""
    project = state.project
    for directory in project.iterate_ancestors(Path(state.path)):
        files = [directory / name for name in _CONFIGURATION_FILES if project.has_file(directory / name)]
        if files:
            state.project_directory = directory
            for file in files:
                with suppress(InputError):
                    _read_configuration(state, file, project.read_file(file))
            _read_templates(state, directory)
            if Path(state.path).suffix.lower() == ".rmd" and project.has_file(directory / _BOOKDOWN_INDEX):
                # bookdown concatenates all chapters after this one.
                origin = Token("", state.add_source(str(files[0]), ""), 0)
                include_macros(state, _BOOKDOWN_INDEX, origin, [directory], quiet=True)
            return


def _read_configuration(state: ReaderState, file: Path, text: str) -> None:
    state.dependencies.append(file)
    if file.name == _SPHINX_CONFIGURATION:
        state.macros.table.update(parse_script_macros(text))
        return
    origin = Token("", state.add_source(str(file), ""), 0)
    for name in read_yaml_macros(state, text, origin):
        include_macros(state, name, origin, [file.parent])


def _read_templates(state: ReaderState, directory: Path) -> None:
    templates = sorted([*directory.glob(pattern) for pattern in _TEMPLATE_PATTERNS])
    for file in filter(state.project.has_file, templates[:_MAX_TEMPLATES]):
        origin = Token("", state.add_source(str(file), ""), 0)
        include_macros(state, file.name, origin, [file.parent], quiet=True)
