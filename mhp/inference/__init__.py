"""The public parser, for images and video."""
