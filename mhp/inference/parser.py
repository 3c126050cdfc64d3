"""The public parser: an image in, a `Parsing` out."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, overload

import numpy as np
from PIL import Image

from mhp.backends.base import Backend
from mhp.backends.selection import create_backend
from mhp.core.discovery import find_images
from mhp.core.errors import InputError
from mhp.core.files import compute_hash
from mhp.core.image_io import ImageSource, snapshot_image, to_rgb_image
from mhp.core.limits import check_person_count
from mhp.core.parallel import map_threaded
from mhp.inference.detection import detect_people
from mhp.inference.planning import PLANS, SINGLE_PASS, Quality
from mhp.inference.rendering import render_parsing
from mhp.postprocessing.post_processor import PostProcessor
from mhp.serialization.model_file import BUNDLED_NAMES, ModelFile, find_model
from mhp.structures.parsing import Parsing

ImageSources = Iterable[ImageSource] | str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Parser:
    """A trained MH-Parser. It can be shared by threads, forked and pickled."""

    backend: Backend
    post_processor: PostProcessor
    labels: str | None = None  # the output label set; None is the model's first
    quality: Quality = "balanced"
    min_score: float | None = None  # None is the model's default
    model_hash: str = ""

    def __post_init__(self) -> None:
        self.post_processor.metadata.get_label_set(self.labels)
        if self.quality not in PLANS:
            raise InputError(f"quality is {self.quality!r}; expected one of {', '.join(PLANS)}")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is {self.min_score}; expected a value from 0 to 1")

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "body",
        device: str = "auto",
        *,
        labels: str | None = None,
        quality: Quality = "balanced",
        min_score: float | None = None,
    ) -> Self:
        """`model` is "body", "clothes" or a file; `device` is auto, cpu, mps, cuda or cuda:N."""
        path = find_model(model)
        file = ModelFile.read(path)
        if file.metadata.inference is None:
            raise InputError(f"{path}: training weights; use the export stage's model.safetensors")
        if labels is None and model in BUNDLED_NAMES:
            labels = str(model)
        backend, post_processor = create_backend(file, device), PostProcessor(file.metadata)
        return cls(backend, post_processor, labels, quality, min_score, compute_hash([path]))

    def replace(self, **options: Any) -> Self:
        """A parser with other `labels`, `quality` or `min_score`, on the same backend."""
        return replace(self, **options)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.post_processor.get_class_names(self.labels)

    @property
    def label_sets(self) -> dict[str, tuple[str, ...]]:
        """The class names of each value that `labels` can take."""
        return {name: s.classes for name, s in self.post_processor.metadata.label_sets.items()}

    @property
    def fingerprint(self) -> str:
        """Identifies the model and the options. Under default options it is the file's hash."""
        default = self.replace(labels=None, quality="balanced", min_score=None)
        options, defaults = (
            (p.class_names, p.quality, p._get_thresholds()) for p in (self, default)
        )
        if options == defaults:
            return self.model_hash
        return compute_hash([self.model_hash, repr(options)])

    def __call__(self, image: ImageSource) -> Parsing:
        """Parse one image, at the size at which it is displayed."""
        name = self.labels or next(iter(self.label_sets))
        return self.parse_label_sets(image, [name])[name]

    def parse_label_sets(self, image: ImageSource, labels: Iterable[str]) -> dict[str, Parsing]:
        """A result for each name in `labels`, from the same passes and with the same people."""
        names = [labels] if isinstance(labels, str) else list(labels)
        for name in names:
            self.post_processor.metadata.get_label_set(name)
        image, plan = to_rgb_image(image), PLANS[self.quality]
        if self.quality == "balanced" and not self.post_processor.settings.second_pass:
            plan = SINGLE_PASS
        detections = detect_people(self.backend, self.post_processor, image, plan)
        min_score, min_top_score = self._get_thresholds()
        if detections and detections[0].score < min_top_score:
            detections = []
        detections = [detection for detection in detections if detection.score >= min_score]
        check_person_count(len(detections))
        results = {n: render_parsing(detections, self.post_processor, image, n) for n in names}
        # Outline snapping, another pass or the label set can leave a tiny person no pixel.
        is_visible = np.any([parsing.areas > 0 for parsing in results.values()], axis=0)
        if is_visible.all():
            return results
        return {n: parsing.keep(np.flatnonzero(is_visible) + 1) for n, parsing in results.items()}

    @overload
    def parse_many(
        self, images: ImageSources, *, return_errors: Literal[False] = False
    ) -> Iterator[Parsing]: ...

    @overload
    def parse_many(
        self, images: ImageSources, *, return_errors: bool
    ) -> Iterator[Parsing | InputError]: ...

    def parse_many(
        self, images: ImageSources, *, return_errors: bool = False
    ) -> Iterator[Parsing | InputError]:
        """Parse `images` lazily and in order, with an image on each core.

        A directory stands for `find_images([directory])`. With `return_errors`, a bad image yields
        its `InputError` instead of raising it.
        """
        if isinstance(images, str | os.PathLike):
            images = [file.path for file in find_images([images])]
        if isinstance(images, bytes) or not isinstance(images, Iterable):
            raise InputError(f"expected a directory or several images, not {type(images).__name__}")
        # Snapshots are taken before the iterator advances, since it may reuse a buffer.
        with closing(map_threaded(self._try_parse, map(_try_snapshot, images))) as results:
            for result in results:
                if isinstance(result, InputError) and not return_errors:
                    raise result
                yield result

    def parse_video(
        self, source: ImageSources, *, fps: float = 30, smooth: bool = True
    ) -> Iterator[Parsing]:
        """Parse a video file or an iterable of frames lazily. Each result has `track_ids`.

        `fps` is the rate of an iterable's frames. `smooth` removes flicker from the part labels.
        """
        from mhp.video.pipeline import parse_video  # PyAV and SciPy are slow to import

        return parse_video(self, source, fps, smooth)

    def _try_parse(self, image: ImageSource | InputError) -> Parsing | InputError:
        try:
            return image if isinstance(image, InputError) else self(image)
        except InputError as error:
            return error

    def _get_thresholds(self) -> tuple[float, float]:
        """The minimum score of each person, and of an image's best person."""
        settings = self.post_processor.settings
        if self.min_score is None:
            return float(settings.min_score), float(max(settings.min_score, settings.min_top_score))
        return float(self.min_score), float(self.min_score)


def _try_snapshot(image: ImageSource) -> Path | bytes | Image.Image | InputError:
    try:
        return snapshot_image(image)
    except InputError as error:
        return error
