"""Redact files into an output directory."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mhp.core.discovery import InputFile, resolve_parent
from mhp.core.errors import InputError, format_file_error
from mhp.core.files import compute_hash
from mhp.core.image_io import read_header
from mhp.core.limits import MAX_PIXELS
from mhp.core.parallel import WeightedSemaphore, map_threaded, show_progress
from mhp.output.journal import lock_directory, normalize_id
from mhp.output.managed_files import ManagedFiles
from mhp.redaction.image_files import is_animation
from mhp.redaction.redactor import KeepPoint, Redactor
from mhp.video.containers import VIDEO_SUFFIXES


@dataclass
class RedactionSummary:
    file_count: int = 0
    unchanged_paths: list[Path] = field(default_factory=list)  # nothing to hide was found


@dataclass(frozen=True)
class _Job:
    source: Path
    name: Path  # relative to the output directory
    keys: list[str]  # hashes of the source's path and content, which identify its earlier copy
    pixel_count: int | None  # None for a video or an animation, which has its own workers


def redact_files(
    redactor: Redactor,
    inputs: Sequence[InputFile],
    directory: Path,
    keep_at: Sequence[KeepPoint] = (),
) -> RedactionSummary:
    """A copy appears only once it is complete. A failure is reported, and leaves no new file."""
    summary, semaphore = RedactionSummary(), WeightedSemaphore(MAX_PIXELS)
    with lock_directory(directory), threadpool_limits(1, user_api="blas"):
        files = ManagedFiles(directory)

        def run_job(job: _Job) -> tuple[Path, bool] | Exception:
            try:
                with semaphore.acquire(job.pixel_count or 0):
                    staging_directory = files.create_staging_directory()
                    target = staging_directory / job.name
                    return staging_directory, redactor.redact_file(job.source, target, keep_at)
            except (InputError, OSError, MemoryError) as error:
                return error.with_traceback(None)  # the frames hold the decoded image

        def commit_result(job: _Job, result: tuple[Path, bool] | Exception) -> None:
            if isinstance(result, Exception):
                return _report_error(job.source, result)
            try:
                _check_target(files, directory / job.name)
                files.commit(result[0], job.keys[0])
                files.adopt(directory / job.name, job.keys[1])
            except (InputError, OSError) as error:
                return _report_error(job.source, error)
            summary.file_count += 1
            if not result[1]:
                summary.unchanged_paths.append(job.source)

        try:
            jobs = list(_plan_jobs(files, inputs))
            image_jobs = [job for job in jobs if job.pixel_count]
            with closing(map_threaded(run_job, image_jobs)) as results:
                progress = show_progress(results, "redact", len(image_jobs))
                for result, job in zip(progress, image_jobs, strict=True):
                    commit_result(job, result)
            for job in jobs:
                if not job.pixel_count:
                    commit_result(job, run_job(job))
        finally:
            files.discard_staged()
    return summary


def _plan_jobs(files: ManagedFiles, inputs: Sequence[InputFile]) -> Iterator[_Job]:
    """A file replaces its own earlier copy. Another file of the same name becomes `NAME~2`."""
    sources, used_names = {file.path.resolve() for file in inputs}, set()
    for file in inputs:
        try:
            keys = [compute_hash([str(resolve_parent(file.path))]), compute_hash([file.path])]
            earlier_copies = {path for key in keys for path in files.list_group(key)}
            for attempt in count(1):
                name = (
                    file.name.with_stem(f"{file.name.stem}~{attempt}") if attempt > 1 else file.name
                )
                if (target := files.directory / name).resolve() in sources:
                    raise InputError(
                        f"its copy would replace the input {target}; choose another --out"
                    )
                _check_target(files, target)
                is_free = target in earlier_copies or not target.exists()
                if is_free and normalize_id(str(name)) not in used_names:
                    break
            used_names.add(normalize_id(str(name)))
            if name != file.name:
                tqdm.write(
                    f"{file.path}: its copy is {name}; another file has its name", sys.stderr
                )
            if file.path.suffix.lower() in VIDEO_SUFFIXES or is_animation(file.path):
                yield _Job(file.path, name, keys, None)
            else:
                height, width = read_header(file.path)[0]
                yield _Job(file.path, name, keys, height * width)
        except (InputError, OSError) as error:
            _report_error(file.path, error)


def _check_target(files: ManagedFiles, target: Path) -> None:
    if files.is_protected(target):
        raise InputError(
            f"kept {target}, which was edited or not written by mhp, and may not be redacted; "
            "move it away"
        )


def _report_error(path: Path, error: Exception) -> None:
    tqdm.write(f"error: {format_file_error(path, error)}", sys.stderr)
