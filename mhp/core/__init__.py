"""Errors, files, images, geometry and threads, which every other package uses."""
