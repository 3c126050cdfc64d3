"""The graph over superpixels: its nodes and their true instances."""
