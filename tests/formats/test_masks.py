import numpy as np
import pytest
from hypothesis import example, given
from hypothesis.extra.numpy import array_shapes, arrays
from label_studio_sdk.converter import brush
from pycocotools import mask as coco_mask

from mhp.formats.brush import decode_brush, encode_brush
from mhp.formats.coco import Region

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=30))


@given(masks)
def test_coco_decoder_matches_pycocotools(mask):
    counts = coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    region = Region(image_id=1, category_id=1, segmentation={"size": mask.shape, "counts": counts})
    assert np.array_equal(region.decode_mask(mask.shape), mask)


@given(masks)
@example(np.arange(200 * 300).reshape(200, 300) > 2**15)  # runs longer than one record
def test_brush_codec_matches_label_studio(mask):
    alpha = mask.astype(np.uint8) * 255
    assert np.array_equal(brush.decode_rle(encode_brush(mask))[3::4], alpha.ravel())
    assert np.array_equal(decode_brush(bytes(brush.mask2rle(alpha)), mask.shape), mask)


def test_brush_decoder_thresholds_antialiased_alpha():
    rgba = np.array([[255, 0, 0, 0], [255, 0, 0, 100], [9, 8, 7, 200], [0, 0, 0, 255]], np.uint8)
    mask = decode_brush(bytes(brush.encode_rle(rgba.ravel())), (1, 4))
    assert mask.tolist() == [[False, False, True, True]]


def test_brush_decoder_refuses_truncated_or_resized_mask():
    content = bytes(encode_brush(np.eye(4, dtype=bool)))
    with pytest.raises(ValueError, match="truncated"):
        decode_brush(content[:-3], (4, 4))
    with pytest.raises(ValueError, match="does not fit its 5x4 image"):
        decode_brush(content, (4, 5))
