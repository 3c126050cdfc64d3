"""Data set layouts, ground truth, validation and generated scenes."""
