"""Decide which files of a batch were named by an LMS, and not by a student."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection

from helpers.homework import normalize_student_id
from workbook.grading.lms.base import Upload, UploadSource
from workbook.grading.lms.canvas import parse_canvas_upload
from workbook.grading.lms.moodle import parse_moodle_upload
from workbook.grading.lms.roster import Roster

_YEAR_AND_MONTH_PATTERN = re.compile(r"20\d\d_(0?[1-9]|1[0-2])")


def detect_uploads(filenames: Collection[str], roster: Roster | None) -> dict[str, Upload]:
    """Return the upload of each of one batch's `filenames` that an LMS wrote.

    Any name with two numbers fits Canvas's pattern, so the roster or the batch must support it.

    >>> uploads = detect_uploads(["lee_LATE_101_5001_hw.ipynb", "s102/knn_2_1_final.ipynb"], None)
    >>> [(upload.uploader_name, upload.user_id, upload.is_late) for upload in uploads.values()]
    [('lee', '101', True)]
    """
    uploads = {}
    candidates_by_directory: dict[str, dict[str, Upload]] = defaultdict(dict)
    for filename in filenames:
        upload = parse_moodle_upload(filename) or parse_canvas_upload(filename)
        if upload and upload.source is UploadSource.CANVAS:
            candidates_by_directory[posixpath.dirname(filename)][filename] = upload
        elif upload:
            uploads[filename] = upload
    file_counts = Counter(map(posixpath.dirname, filenames))
    for directory, candidates in candidates_by_directory.items():
        is_download = _is_canvas_download(directory, candidates.values(), file_counts[directory])
        labels = normalize_student_id(directory).split("/")
        directory_owner_id = roster.find_student_by_id_or_name(labels) if roster else ""
        for filename, upload in candidates.items():
            uploader_id = roster.find_uploader(upload) if roster else ""
            if directory_owner_id:
                is_supported = uploader_id == directory_owner_id
            elif _has_year_and_month_as_ids(upload):
                is_supported = False
            else:
                is_supported = bool(uploader_id) or upload.is_late or is_download
            if is_supported:
                uploads[filename] = upload
    return uploads


def _is_canvas_download(directory: str, candidates: Collection[Upload], file_count: int) -> bool:
    """Return whether `directory`, with `file_count` files, is laid out as Canvas's download is.

    That is flat, with one name for each user number.
    """
    uploaders = {
        (item.uploader_name, item.user_id)
        for item in candidates
        if not _has_year_and_month_as_ids(item)
    }
    names = {name for name, _ in uploaders}
    user_ids = {user_id for _, user_id in uploaders}
    if len(user_ids) < len(uploaders):
        return False
    if len(names) > 1:
        return True
    return not directory and 2 * len(candidates) >= file_count


def _has_year_and_month_as_ids(upload: Upload) -> bool:
    return bool(_YEAR_AND_MONTH_PATTERN.fullmatch(f"{upload.user_id}_{upload.attachment_id}"))
