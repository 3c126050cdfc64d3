# The training data of the preset `bundled`. docs/training.md describes it.
heads: heads.yaml
data: {weight: 0}  # PASCAL-Person-Part is trained on as pascal-sides, without its held-out images

sources:
  - {root: pascal-sides, weight: 0.25, mapping: pascal.yaml}
  - {root: lip-necks, weight: 0.32, mapping: lip.yaml, single_person: true}
  - {root: atr, weight: 0.15, mapping: atr.yaml}
  - {root: ccp, weight: 0.03, mapping: ccp.yaml, single_person: true}
  - {root: voc-people, weight: 0.2, content: unlabeled}
  - {root: voc-empty, weight: 0.05, content: background}
