"""Locate the bundled proofs."""

from pathlib import Path


def proofs_folder() -> Path:
    """Return the directory of the proofs: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "proofs" if (package / "proofs").is_dir() else package.parent / "proofs"
