"""All passes over one image."""

from PIL import Image

from mhp.backends.base import Backend
from mhp.core.geometry import get_shape
from mhp.inference.merging import select_detections
from mhp.inference.passes import Detection, Window, list_detections, run_pass
from mhp.inference.planning import Plan, compute_cost, plan_crops, plan_first_window, plan_tiles
from mhp.postprocessing.post_processor import PostProcessor


def detect_people(
    backend: Backend, post_processor: PostProcessor, image: Image.Image, plan: Plan
) -> list[Detection]:
    """One detection for each person, by descending score."""
    shape, input_size = get_shape(image), post_processor.settings.input_size

    def detect(windows: list[Window]) -> list[Detection]:
        results = (run_pass(backend, post_processor, image, window) for window in windows)
        return [d for result in results for d in list_detections(result, post_processor, shape)]

    whole = plan_first_window(shape, plan, input_size)
    detections = detect([whole])
    tiles = plan_tiles(whole, detections, plan, input_size)
    detections += detect(tiles)
    budget, cropped = plan.crop_budget * (1 + len(tiles)), set[Detection]()
    for _ in range(plan.crop_rounds):
        pending = [d for d in select_detections(detections) if d not in cropped]
        cropped.update(pending)
        for window in plan_crops(pending, shape, plan, input_size):
            if (cost := compute_cost(window, input_size)) <= budget:
                budget -= cost
                # The wider view replaces a truncated one, even if it shows that nobody is there.
                stale = {d for d in pending if d.is_truncated and window.contains(d.box)}
                detections = [d for d in detections if d not in stale] + detect([window])
    return select_detections(detections)
