# The training data of the preset `bundled-cpu`. docs/training.md describes it.
heads: heads.yaml
data: {weight: 0}  # PASCAL-Person-Part is trained on as pascal-sides, without its held-out images

sources:
  - {root: pascal-sides, weight: 0.46, mapping: pascal.yaml}
  - {root: lip-necks, weight: 0.2, scale: 0.56, mapping: lip.yaml, single_person: true}
  - {root: atr, weight: 0.22, scale: 0.75, mapping: atr.yaml, single_person: true}
  - {root: ccp, weight: 0.105, scale: 0.75, mapping: ccp.yaml, single_person: true}
  - {root: voc-empty, weight: 0.015, scale: 0.7, content: background}
