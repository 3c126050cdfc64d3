"""Parts from plain ONNX Runtime: python onnx_parts.py MODEL.onnx IMAGE OUTPUT.png [LABELS]"""

import json
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

model_path, image_path, output_path, *options = sys.argv[1:]
session = onnxruntime.InferenceSession(model_path)
label_sets = json.loads(session.get_modelmeta().custom_metadata_map["label_sets"])
labels = options[0] if options else next(iter(label_sets))

image = ImageOps.exif_transpose(Image.open(image_path)).convert("RGB")
[parts] = session.run([labels], {"image": np.asarray(image)})
Image.fromarray(parts).save(output_path)
print(*(label_sets[labels][index] for index in np.unique(parts)))
