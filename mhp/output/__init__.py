"""What `mhp parse` writes, and the directory that holds it."""
