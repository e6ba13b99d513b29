"""Open a directory of notebooks in JupyterLab."""

import os
from pathlib import Path
from typing import Any

from jupyterlab.labapp import LabApp

from workbook.files import remove_widget_views


def remove_widget_views_before_save(model: dict[str, Any], **_: Any) -> None:
    """Jupyter Server's pre-save hook. `model` is its contents model."""
    if model["type"] == "notebook":
        remove_widget_views(model["content"])


def launch_jupyterlab(directory: Path, initial_notebook: str, server_options: list[str]) -> None:
    """Serve `directory` on localhost, with token authentication, until Ctrl+C."""
    # Defaults, which the user's settings override. jupyterlab-deck 0.2 needs every cell rendered.
    settings_directory = Path(__file__).parents[1] / "lab_settings"
    config_paths = [str(settings_directory)]
    if user_config_path := os.environ.get("JUPYTER_CONFIG_PATH"):
        config_paths.insert(0, user_config_path)
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(config_paths)
    arguments = [
        f"--ServerApp.root_dir={directory.resolve()}",
        "--ServerApp.ip=127.0.0.1",
        f"--ContentsManager.pre_save_hook={__name__}.remove_widget_views_before_save",
        f"--LabApp.extra_labextensions_path={settings_directory / 'extensions'}",
        f"--LabApp.default_url=/lab/tree/{initial_notebook}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")  # containers often have no other user
    LabApp.launch_instance(argv=[*arguments, *server_options])
