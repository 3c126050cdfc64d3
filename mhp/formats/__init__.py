"""Prediction directories in the MHP challenge's format, COCO JSON and brush masks."""
