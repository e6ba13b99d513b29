"""`workbook sheet` and `workbook import`: a marker's own spreadsheet, out and back in."""

from pathlib import Path

from workbook.errors import UserError
from workbook.files import write_atomically
from workbook.grading.reports import write_current_reports
from workbook.grading.sheets.importer import (
    ImportReport,
    format_import_report,
    format_replace_hint,
    import_sheet,
)
from workbook.grading.sheets.layout import ANSWER_COLUMN, NAME_COLUMN, SheetLayout
from workbook.grading.sheets.reader import read_sheet
from workbook.grading.sheets.writer import format_sheet, list_sheet_rows
from workbook.grading.store import GradeStore, open_store

MARKER_SHEET_COLUMNS = ["student", NAME_COLUMN, "question", ANSWER_COLUMN, "mark", "out_of"]


def write_marker_sheet(
    grades_directory: Path, output_path: Path, *, marker: str, section: str = ""
) -> None:
    """Write the rows of `section`, or of the whole class, with each student's name and answer."""
    marker = " ".join(marker.split())
    if not marker:
        raise UserError("--marker is empty. Give the name of the person who will fill it in.")
    if output_path.suffix.lower() != ".csv":
        raise UserError(f"--out must name a .csv file, not {output_path}.")
    with open_store(grades_directory) as store:
        if output_path.exists() or output_path.resolve() == store.paths.marks_file.resolve():
            raise UserError(f"{output_path} exists, and may hold marks. Choose another --out.")
        rows = list_sheet_rows(store.state, store.log, store.entries)
        if section:
            student_ids = _select_section_students(store, section)
            rows = [row for row in rows if row.student_id in student_ids]
        text = format_sheet(store.state, store.log, rows, SheetLayout(MARKER_SHEET_COLUMNS), marker)
        write_atomically(output_path, text.encode(errors="replace"))
    print(f"Wrote {output_path} for {marker}. Rows: {len(rows)}.")
    print(f'When it is filled in, run: workbook import "{grades_directory}" "{output_path}"')


def _select_section_students(store: GradeStore, section: str) -> set[str]:
    roster = store.state.roster
    sections = roster.list_sections() if roster else []
    if not roster or not sections:
        raise UserError("--section needs a roster with sections. Give one to `workbook grade`.")
    matches = [name for name in sections if name.casefold() == section.casefold()]
    if not matches:
        raise UserError(f"--section {section!r} is not one of {', '.join(map(repr, sections))}.")
    return {
        student_id
        for student_id in roster.rows_by_student
        if set(matches) & set(roster.list_student_sections(student_id))
    }


def import_sheet_files(
    grades_directory: Path, paths: list[Path], *, marker: str = "", replace: bool = False
) -> list[ImportReport]:
    """Import each valid file whole, and then raise for those that were refused.

    With `replace`, the file's values replace those from other versions of its sheet: all of them,
    or with `marker`, only that marker's.
    """
    if replace and len(paths) > 1:
        raise UserError(f"--replace takes one file, the corrected one, not {len(paths)}.")
    reports = []
    errors = []
    with open_store(grades_directory, marker=marker) as store:
        own_ids = {
            decision.id
            for decision in store.log.history.values()
            if marker in ("", decision.marker)
        }
        replaceable_ids = own_ids if replace else set()
        for path in paths:
            try:
                sheet = read_sheet(path, store.state)
                report = import_sheet(store, sheet, replaceable_ids=replaceable_ids, marker=marker)
            except UserError as error:
                errors.append(str(error))
            else:
                print(format_import_report(store, report))
                if any(
                    marker in ("", decision.marker)
                    for decisions in report.result.other_versions.values()
                    for decision in decisions
                ):
                    print(format_replace_hint(store, path, marker))
                reports.append(report)
    write_current_reports(grades_directory)
    if errors:
        raise UserError("\n".join(errors))
    return reports
