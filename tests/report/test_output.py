import errno
import os
import stat

import pytest

from bvsym.errors import InputError
from bvsym.report.output import GENERATOR_MARK, write_files


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_write_files_preserves_mode(tmp_path, mode):
    path = tmp_path / "page.html"
    path.touch()
    path.chmod(mode)
    write_files({path: b"new"})
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", mode)


def test_write_files_read_only_file_raises_even_with_force(tmp_path):
    path = tmp_path / "page.html"
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_files({tmp_path / "other.html": b"new", path: b"new"}, force=True)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_write_files_derived_path_replaces_foreign_file_only_with_force(tmp_path):
    key = tmp_path / "quiz-key.tex"
    key.write_bytes(b"my own answers")
    with pytest.raises(InputError, match="--force"):
        write_files({key: b"new"}, derived=[key])
    assert key.read_bytes() == b"my own answers"
    write_files({key: GENERATOR_MARK.encode()}, derived=[key], force=True)
    write_files({key: b"second run"}, derived=[key])
    assert key.read_bytes() == b"second run"


def test_write_files_derived_path_does_not_follow_dangling_link(tmp_path):
    key = tmp_path / "quiz-key.tex"
    key.symlink_to("elsewhere.tex")
    with pytest.raises(InputError, match="--force"):
        write_files({key: b"new"}, derived=[key])


def test_write_files_full_disk_keeps_old_content(tmp_path, monkeypatch):
    def raise_full_disk(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "page.html"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", raise_full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_files({path: b"new"})
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
