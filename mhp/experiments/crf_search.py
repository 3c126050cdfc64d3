"""Grid search of the CRFs' weights on the tune split: first for parts, then for people."""

from functools import cache, partial
from itertools import product

from mhp.data.ground_truth import GroundTruth
from mhp.data.layouts import DatasetIndex
from mhp.evaluation.matching import Match, match_instances
from mhp.evaluation.metrics import Metrics, compute_selection_metric
from mhp.experiments.config import SearchConfig
from mhp.experiments.runner import InferenceRunner
from mhp.postprocessing.instances import build_instances
from mhp.postprocessing.pixel_maps import PixelMaps
from mhp.postprocessing.post_processor import PostProcessor
from mhp.postprocessing.refinement import refine_instance_map, refine_parts
from mhp.serialization.metadata import CrfWeights, KernelWeights

NO_CRF = KernelWeights()


def search_crf_weights(
    runner: InferenceRunner, dataset: DatasetIndex, config: SearchConfig
) -> tuple[CrfWeights, dict[str, float]]:
    """The best weights and their metrics. No refinement is always a candidate, and wins ties."""

    def select_best(candidates: list[CrfWeights]) -> tuple[CrfWeights, dict[str, float]]:
        candidates = list(dict.fromkeys(candidates))
        match_image = partial(_match_candidates, runner.post_processor, candidates)
        images = runner.map_tune_split(dataset, match_image, config.max_images)
        metrics = [Metrics(matches).summarize() for matches in zip(*images, strict=True)]
        results = zip(candidates, metrics, strict=True)
        return max(results, key=lambda result: compute_selection_metric(result[1]))

    grid = product(config.bilateral, config.spatial)
    standard = [KernelWeights(bilateral=bilateral, spatial=spatial) for bilateral, spatial in grid]
    learned = [kernels.replace(feature=w) for w, kernels in product(config.feature, standard)]
    best, _ = select_best([CrfWeights(parts=kernels) for kernels in [NO_CRF, *standard]])
    return select_best([best.replace(persons=kernels) for kernels in [NO_CRF, *learned]])


def _match_candidates(
    post_processor: PostProcessor, candidates: list[CrfWeights], maps: PixelMaps, truth: GroundTruth
) -> list[Match]:
    grouping, solver = post_processor.settings.grouping, post_processor.build_solver(maps)
    assignment = post_processor.assign_instances(maps)
    get_parts = cache(partial(refine_parts, maps, solver))

    @cache
    def match_weights(parts: KernelWeights, persons: KernelWeights) -> Match:
        instance_map = refine_instance_map(maps, assignment, solver, persons)
        instances = build_instances(maps, get_parts(parts), instance_map, grouping.min_part_iou)
        return match_instances(truth, post_processor.build_parsing(instances, truth.shape))

    # The instance CRF does not change a single person, so those candidates share one result.
    return [
        match_weights(weights.parts, weights.persons if assignment.count > 1 else NO_CRF)
        for weights in candidates
    ]
