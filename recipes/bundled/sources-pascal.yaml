# PASCAL-Person-Part alone, for the bundled model's heads.
heads: heads.yaml
data: {mapping: pascal.yaml}
