"""Model files and their metadata. Nothing here imports torch."""
