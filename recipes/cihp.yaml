# CIHP's 19 labels against the `clothes` model's, with skin as one class.
data:
  upper-clothes: [coat]
  shoe: [left-shoe, right-shoe]
  skin: [face, torso-skin, left-arm, right-arm, left-leg, right-leg]
  ignore: [glove, socks]
predictions:
  skin: [face, leg, arm, torso-skin]
  background: [bag, belt]
