"""The dense CRFs of section 4.4: their energy and its solvers."""
