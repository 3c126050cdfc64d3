"""The `mhp` command."""
