"""One short module a DVC stage: read parameters, call `mhp`, write outputs."""

import os

# Huge pages spare training most of its page faults. Torch reads this when it is imported.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
