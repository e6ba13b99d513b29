import shutil
import subprocess

import pytest

from helpers.locations import NOTEBOOKS
from workbook.diffing import configure_git_diff_driver


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_diff_shows_source_changes_but_not_image_changes(tmp_path):
    def run_git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=tmp_path, capture_output=True, check=True
        ).stdout

    shutil.copy(NOTEBOOKS.parent / ".gitattributes", tmp_path)
    content = (NOTEBOOKS / "02_knn.ipynb").read_bytes()
    (tmp_path / "a.ipynb").write_bytes(content)
    run_git("init")
    run_git("add", ".")
    configure_git_diff_driver(tmp_path)
    changed_content = content.replace(b"## Recap", b"## Summary").replace(b"iVBOR", b"iVBOr")
    (tmp_path / "a.ipynb").write_bytes(changed_content)
    changed_lines = [line for line in run_git("diff").splitlines()[4:] if line[:1] in b"+-"]
    assert changed_lines == [b"-## Recap", b"+## Summary"]
