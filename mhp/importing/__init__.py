"""`mhp import`: convert a labeling tool's export to a data set."""
