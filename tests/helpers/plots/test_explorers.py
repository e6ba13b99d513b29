"""Exercise every control of every lesson's explorers, which nbval does not do."""

import ipywidgets as widgets
import pytest
from answering import get_code_cells, run_through_cell

from helpers.explorers.live import Explorer
from workbook.files import list_lesson_paths


def create_lesson_explorers(lesson_path):
    sources = [
        cell.source for cell in get_code_cells(lesson_path.stem) if "explorers." in cell.source
    ]
    assert sources, f"{lesson_path.name} has no explorer."
    return [run_through_cell(lesson_path.stem, source).last_expression_value for source in sources]


def list_edge_case_values(control):
    if isinstance(control, widgets.Checkbox):
        return [not control.value]
    if isinstance(control, widgets.Text):
        return ["", "zzzqqq", r"<b>$\frac$</b> free", "call me now to win a free prize " * 200]
    return list(control.options) if hasattr(control, "options") else [control.min, control.max]


@pytest.mark.parametrize(
    "lesson_path",
    [lesson_path for lesson_path in list_lesson_paths() if "01" < lesson_path.name < "09"],
    ids=lambda lesson_path: lesson_path.stem,
)
def test_each_control_changes_image_and_resetting_it_restores_image(lesson_path):
    for explorer in create_lesson_explorers(lesson_path):
        assert isinstance(explorer, Explorer)
        initial_image = bytes(explorer.image.value)
        for name, control in explorer.controls.items():
            initial_value, images = control.value, {initial_image}
            for value in list_edge_case_values(control):
                control.value = value
                explorer.update()  # a widget's own callback would swallow an error
                images.add(bytes(explorer.image.value))
                assert "<b>" not in explorer.caption.value
            control.value = initial_value
            assert len(images) > 1, name
            assert bytes(explorer.image.value) == initial_image, name
