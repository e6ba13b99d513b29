"""Invariants of every stored notebook."""

import json
import re

import pytest

from workbook.files import list_homework_paths, list_lesson_paths, read_notebook


def read_outputs(path):
    return [output for cell in read_notebook(path).cells for output in cell.get("outputs", [])]


def read_figure_mime_bundles(path):
    return [output.data for output in read_outputs(path) if "image/png" in output.get("data", {})]


@pytest.mark.parametrize(
    "path",
    list_lesson_paths() + list_homework_paths(),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
class TestEveryNotebook:
    def test_outputs_contain_no_warning_error_or_path(self, path):
        for output in read_outputs(path):
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            text = output.get("text") or output.data.get("text/plain", "")
            assert not re.search(r"site-packages|/(home|tmp|root|Users)/|\w:\\|np\.\w+\d\d\(", text)
            assert "widget-view" not in json.dumps(output)

    def test_figures_have_a_description(self, path):
        for figure in read_figure_mime_bundles(path):
            assert re.search(r'<img alt="[^"]{40,}"', figure["text/html"])

    def test_code_cells_are_short_and_use_no_network(self, path):
        for cell in read_notebook(path).cells:
            if cell.cell_type == "code":
                lines = [line for line in cell.source.splitlines() if "### " not in line]
                assert len(lines) <= 15, cell.source
                assert not re.search(r"https?://|pip install|fetch_", cell.source)

    def test_relative_links_point_to_existing_files(self, path):
        for cell in read_notebook(path).cells:
            for target in re.findall(r"\]\(([^)#:]+\.\w+)(?:#[^)]*)?\)", cell.source):
                assert (path.parent / target).is_file(), target


@pytest.mark.parametrize(
    "path", [path for path in list_lesson_paths() if path.name > "01"], ids=lambda path: path.stem
)
def test_lesson_has_at_least_six_figures(path):
    assert len(read_figure_mime_bundles(path)) >= 6
