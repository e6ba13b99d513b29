"""The `workbook` command. Its imports are lazy, so that each subcommand loads only what it uses."""

import argparse
import sys
from functools import partial
from pathlib import Path

from workbook.errors import UserError
lazy from helpers.locations import NOTEBOOKS
lazy from workbook.assignments import HomeworkAssignment, LabAssignment, write_homework_template
lazy from workbook.authoring import refresh_notebook
lazy from workbook.diffing import configure_git_diff_driver
lazy from workbook.editions.build import (
    build_instructor_edition,
    build_learner_edition,
    ensure_edition_exists,
    write_missing_notebooks,
)
lazy from workbook.editions.publish import publish_course
lazy from workbook.editions.update import update_edition
lazy from workbook.files import (
    find_notebook,
    get_lesson_number,
    list_homework_paths,
    list_lesson_paths,
    write_atomically,
)
lazy from workbook.grading.marking.server import serve_marking_page
lazy from workbook.grading.pipeline import grade_class, require_full_marks
lazy from workbook.grading.sheets.commands import import_sheet_files, write_marker_sheet
lazy from workbook.integrations.gradescope import write_autograder_zip
lazy from workbook.integrations.jupyterlab import launch_jupyterlab
lazy from workbook.integrations.nbgrader import build_nbgrader_source
lazy from workbook.quizzes.command import write_quiz
lazy from workbook.website.export import export_website

_LEARNER_DIRECTORY = Path("my-workbook")
_INSTRUCTOR_DIRECTORY = Path("my-teaching")
_MAX_POINTS = 1_000_000
_MAX_TIMEOUT_SECONDS = 3600
_UPDATE_HINT = (
    "To get them with your work carried over, run `workbook update` (`python start.py update`)."
)
_REPLACE_HINT = "To get one, rename your copy (add -old, say) and run this command again."


def run_default_command(args: argparse.Namespace) -> None:
    ensure_edition_exists(_LEARNER_DIRECTORY, build_learner_edition, _UPDATE_HINT)
    _open_in_jupyterlab(_LEARNER_DIRECTORY, args)


def run_teach_command(args: argparse.Namespace) -> None:
    ensure_edition_exists(_INSTRUCTOR_DIRECTORY, build_instructor_edition, _REPLACE_HINT)
    _open_in_jupyterlab(_INSTRUCTOR_DIRECTORY, args)


def run_export_command(args: argparse.Namespace) -> None:
    export_website(args.directory)


def run_quiz_command(args: argparse.Namespace) -> None:
    write_quiz(
        args.lessons,
        args.output_directory,
        seed=args.seed,
        version_count=args.versions,
        variant_count=args.variants,
    )


def run_init_command(args: argparse.Namespace) -> None:
    ensure_edition_exists(args.directory, build_learner_edition, _UPDATE_HINT)


def run_update_command(args: argparse.Namespace) -> None:
    update_edition(args.directory)


def run_publish_command(args: argparse.Namespace) -> None:
    publish_course(args.directory, _select_lesson_paths(args.lessons), args.address)


def run_refresh_command(args: argparse.Namespace) -> None:
    configure_git_diff_driver(NOTEBOOKS.parent)
    if args.notebooks:
        paths = [find_notebook(name, list_lesson_paths()) for name in args.notebooks]
    else:
        paths = list_lesson_paths() + list_homework_paths()
    for path in paths:
        print(f"{Path(path.parent.name, path.name)}:", end=" ", flush=True)
        is_changed = refresh_notebook(path)
        print("new outputs stored" if is_changed else "ran, and its outputs are the same")


def run_template_command(args: argparse.Namespace) -> None:
    source_path = None
    if args.source_homework:
        source_path = find_notebook(args.source_homework, list_homework_paths())
    written_paths = write_homework_template(args.path, source_path)
    print("Wrote", " and ".join(map(str, written_paths)))


def run_handout_command(args: argparse.Namespace) -> None:
    assignment = _load_homework(args.homework)
    output_directory = args.output_directory
    file_name = Path(assignment.path.name)
    if (output_directory / file_name).resolve() == assignment.path.resolve():
        raise UserError(
            f"{output_directory} holds your copy, with the solutions. Choose another --out."
        )
    require_full_marks(assignment)
    if args.gradescope:
        archive_path = write_autograder_zip(assignment, output_directory)
        print(f"Upload {archive_path} to Gradescope. It holds the answers.")
        return
    if args.nbgrader:
        notebook = build_nbgrader_source(assignment, output_directory)
    else:
        notebook = assignment.handout
    write_missing_notebooks(output_directory, [(file_name, notebook)], _REPLACE_HINT)
    _copy_missing_data_files(assignment.data_files, output_directory)


def run_grade_command(args: argparse.Namespace) -> None:
    if args.out_of is not None and not 0 < args.out_of < _MAX_POINTS:
        raise UserError(
            f"--out-of must be a number above 0 and below {_MAX_POINTS:,}, not {args.out_of:g}."
        )
    if args.time_limit is not None and not 0 < args.time_limit <= _MAX_TIMEOUT_SECONDS:
        raise UserError(
            f"--time-limit must be above 0 and at most {_MAX_TIMEOUT_SECONDS} seconds, "
            f"not {args.time_limit:g}."
        )
    grade_class(
        _load_lab(args.homework) if args.lab else _load_homework(args.homework),
        args.submissions,
        args.output_directory,
        roster_path=args.roster,
        lms_column=args.column,
        lms_max_score=args.out_of,
        is_late=args.late,
        timeout_seconds=args.time_limit,
        use_sandbox=not args.no_sandbox,
    )


def run_mark_command(args: argparse.Namespace) -> None:
    serve_marking_page(
        args.directory, _build_server_options(args), marker_name=args.marker, section=args.section
    )


def run_sheet_command(args: argparse.Namespace) -> None:
    write_marker_sheet(args.directory, args.output_path, marker=args.marker, section=args.section)


def run_import_command(args: argparse.Namespace) -> None:
    import_sheet_files(args.directory, args.paths, marker=args.marker, replace=args.replace)


def _select_lesson_paths(lesson_arguments: list[str]) -> list[Path]:
    """Return lesson 00 and those in arguments such as ["1,2", "5"], or all lessons for []."""
    all_paths = list_lesson_paths()
    if not lesson_arguments:
        return all_paths
    numbers = ["00", *",".join(lesson_arguments).split(",")]
    selected_names = {find_notebook(number, all_paths).name for number in numbers if number}
    return [path for path in all_paths if path.name in selected_names]


def _copy_missing_data_files(source_paths_by_name: dict[str, Path], output_directory: Path) -> None:
    """Copy each missing file, and warn about an existing copy that differs from its source."""
    for name, source_path in source_paths_by_name.items():
        content = source_path.read_bytes()
        target_path = output_directory / name
        if not target_path.exists():
            write_atomically(target_path, content)
        message = f"Hand out {name} with it."
        if target_path.read_bytes() != content:
            message += " That copy differs from yours, so delete it and run this again."
        print(message)


def _load_lab(path_or_number: str) -> LabAssignment:
    return LabAssignment(find_notebook(path_or_number, list_lesson_paths()))


def _load_homework(path_or_number: str) -> HomeworkAssignment:
    lesson_numbers = set(map(get_lesson_number, list_lesson_paths()))
    homework_numbers = set(map(get_lesson_number, list_homework_paths()))
    if path_or_number.zfill(2) in lesson_numbers - homework_numbers:
        raise UserError(
            f"Lesson {path_or_number} has no homework. To grade its lab, use `grade` with --lab."
        )
    return HomeworkAssignment(find_notebook(path_or_number, list_homework_paths()))


def _open_in_jupyterlab(directory: Path, args: argparse.Namespace) -> None:
    launch_jupyterlab(directory, list_lesson_paths()[0].name, _build_server_options(args))


def _build_server_options(args: argparse.Namespace) -> list[str]:
    """Return the command-line options to pass to Jupyter Server."""
    options = []
    if args.no_browser:
        options.append("--no-browser")
    if args.port:
        options.append(f"--port={args.port}")
    return options


def _add_server_arguments(parser: argparse.ArgumentParser) -> None:
    # A subcommand's own default would overwrite an option given before the subcommand's name.
    add_argument = partial(parser.add_argument, default=argparse.SUPPRESS)
    add_argument("--no-browser", action="store_true", help="only print the address")
    add_argument("--port", type=int, help="the port (8888 or the next free one)")


def _add_output_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", dest="output_directory", type=Path, required=True, metavar="DIR")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbook",
        description="With no command: add what is missing to my-workbook/ and open it.",
    )
    parser.set_defaults(handler=run_default_command, no_browser=False, port=None)
    _add_server_arguments(parser)
    commands = parser.add_subparsers(metavar="COMMAND")

    command = commands.add_parser("init", help="write the learner's edition without opening it")
    command.add_argument("directory", type=Path, metavar="DIR")
    command.set_defaults(handler=run_init_command)

    command = commands.add_parser("update", help="get new versions, keeping your work")
    command.add_argument(
        "directory", type=Path, nargs="?", default=_LEARNER_DIRECTORY, metavar="DIR"
    )
    command.set_defaults(handler=run_update_command)

    command = commands.add_parser("publish", help="write the edition to give to a class")
    command.add_argument("directory", type=Path, metavar="DIR")
    command.add_argument("--lessons", nargs="+", default=[], metavar="N", help="default: all")
    command.add_argument("--address", default="", metavar="URL", help="of course.zip, for Colab")
    command.set_defaults(handler=run_publish_command)

    command = commands.add_parser("teach", help="open the instructor's edition, in my-teaching/")
    _add_server_arguments(command)
    command.set_defaults(handler=run_teach_command)

    command = commands.add_parser("export", help="write HTML hand-outs and instructor's sheets")
    command.add_argument("directory", type=Path, metavar="DIR")
    command.set_defaults(handler=run_export_command)

    command = commands.add_parser("quiz", help="write a quiz for paper, Canvas and Moodle")
    command.add_argument("lessons", nargs="+", metavar="LESSON", help="a number, such as 03")
    _add_output_argument(command)
    command.add_argument("--seed", type=int, metavar="N", help="default: a new one, in the key")
    command.add_argument("--versions", type=int, default=2, metavar="N", help="on paper (2)")
    command.add_argument(
        "--variants", type=int, default=30, metavar="N", help="of each question, for an LMS (30)"
    )
    command.set_defaults(handler=run_quiz_command)

    command = commands.add_parser("refresh", help="for authors: re-execute and store outputs")
    command.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="a path or lesson number")
    command.set_defaults(handler=run_refresh_command)

    command = commands.add_parser("template", help="start a private homework")
    command.add_argument("path", type=Path, metavar="NAME", help="writes NAME.ipynb and NAME.py")
    command.add_argument(
        "--from", dest="source_homework", metavar="HOMEWORK", help="copy this one, such as 02"
    )
    command.set_defaults(handler=run_template_command)

    homework_arguments = argparse.ArgumentParser(add_help=False)
    homework_arguments.add_argument(
        "homework", metavar="HOMEWORK", help="a number, such as 02, or a path"
    )
    _add_output_argument(homework_arguments)

    command = commands.add_parser(
        "handout", parents=[homework_arguments], help="write the students' copy"
    )
    output_format = command.add_mutually_exclusive_group()
    output_format.add_argument(
        "--gradescope", action="store_true", help="write an autograder's zip"
    )
    output_format.add_argument(
        "--nbgrader", action="store_true", help="write nbgrader's source notebook, with solutions"
    )
    command.set_defaults(handler=run_handout_command)

    command = commands.add_parser(
        "grade", parents=[homework_arguments], help="grade a folder or zip"
    )
    command.add_argument(
        "submissions",
        type=Path,
        nargs="?",
        metavar="SUBMISSIONS",
        help="files to add; leave out to regrade",
    )
    command.add_argument("--lab", action="store_true", help="grade that lesson's lab notebooks")
    command.add_argument("--roster", type=Path, metavar="FILE", help="the LMS's gradebook export")
    command.add_argument("--column", default="", metavar="NAME", help="the LMS's column to fill")
    command.add_argument("--out-of", type=float, metavar="POINTS", help="that column's points")
    command.add_argument("--late", action="store_true", help="show the new files as late")
    command.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="per step (default: 20)"
    )
    command.add_argument("--no-sandbox", action="store_true", help="trust the submitted code")
    command.set_defaults(handler=run_grade_command)

    command = commands.add_parser("mark", help="mark a graded class in the browser")
    command.add_argument("directory", type=Path, metavar="DIR")
    command.add_argument("--marker", default="", metavar="NAME", help="your name (default: ask)")
    command.add_argument("--section", default="", metavar="NAME", help="one section of the roster")
    _add_server_arguments(command)
    command.set_defaults(handler=run_mark_command)

    command = commands.add_parser("sheet", help="write a spreadsheet for one marker")
    command.add_argument("directory", type=Path, metavar="DIR")
    command.add_argument("--marker", required=True, metavar="NAME", help="who will fill it in")
    command.add_argument("--section", default="", metavar="NAME", help="default: the whole class")
    command.add_argument("--out", dest="output_path", type=Path, required=True, metavar="FILE")
    command.set_defaults(handler=run_sheet_command)

    command = commands.add_parser("import", help="take in markers' spreadsheets")
    command.add_argument("directory", type=Path, metavar="DIR")
    command.add_argument("paths", type=Path, nargs="+", metavar="FILE")
    command.add_argument(
        "--marker", default="", metavar="NAME", help="who filled in a copy of marks.csv"
    )
    command.add_argument(
        "--replace", action="store_true", help="FILE corrects an earlier version of the same sheet"
    )
    command.set_defaults(handler=run_import_command)
    return parser


def main(argv: list[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        args.handler(args)
    except (UserError, OSError) as error:
        print(f"workbook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nworkbook: stopped. Run the same command to go on.", file=sys.stderr)
        return 130
    return 0
