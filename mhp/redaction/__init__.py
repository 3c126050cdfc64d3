"""Copies of images and videos in which the chosen classes are hidden."""
