"""Overlays, figures and Markdown tables."""
