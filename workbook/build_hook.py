"""For hatchling: put the course into a wheel, but not into an editable install.

An editable install would get a stale copy of the solutions, in view of the grading sandbox.
"""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COURSE_PATHS = ["notebooks", "data", "start.py", "requirements.txt", "pyproject.toml"]


class CourseBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            for path in COURSE_PATHS:
                build_data["force_include"][path] = f"helpers/course/{path}"
