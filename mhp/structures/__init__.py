"""The types that inference produces."""
