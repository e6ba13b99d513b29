"""A notebook as plain text, for `git diff`: its cells and their printed outputs, without images."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def format_notebook_as_text(path: Path) -> str:
    lines = []
    for cell in json.loads(path.read_bytes())["cells"]:
        metadata = json.dumps(cell["metadata"], sort_keys=True) if cell["metadata"] else ""
        lines.append(f"# %% {cell['cell_type']} {cell.get('id', '')} {metadata}".strip())
        lines.append("".join(cell["source"]))
        for output in cell.get("outputs", []):
            text = "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
            lines += [f"#> {line}" for line in text.splitlines()]
    return "\n".join(lines) + "\n"


def configure_git_diff_driver(checkout: Path) -> None:
    """Store this file's path as the clone's textconv command, which `.gitattributes` cannot set."""
    if (checkout / ".git").exists() and shutil.which("git"):
        command = shlex.join([Path(sys.executable).as_posix(), "-P", Path(__file__).as_posix()])
        subprocess.run(["git", "config", "diff.notebook.textconv", command], cwd=checkout)


if __name__ == "__main__":
    sys.stdout.buffer.write(format_notebook_as_text(Path(sys.argv[1])).encode(errors="replace"))
