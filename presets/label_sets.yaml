# The bundled model's output label sets. Each has the ids of its data set, and the first is the
# default. A class is the sum of the `groups` entry of its name, or else the head's class of that
# name. A head's class without a counterpart is dropped, so the next most likely class wins.
body:
  head: body-sides
  classes: [background, head, torso, upper-arm, lower-arm, upper-leg, lower-leg]
  groups:
    upper-arm: [left-upper-arm, right-upper-arm]
    lower-arm: [left-lower-arm, right-lower-arm]
    upper-leg: [left-upper-leg, right-upper-leg]
    lower-leg: [left-lower-leg, right-lower-leg]
body-sides:
  head: body-sides
  classes: [background, head, torso, left-upper-arm, right-upper-arm, left-lower-arm,
    right-lower-arm, left-upper-leg, right-upper-leg, left-lower-leg, right-lower-leg]
clothes:
  head: clothes-fine
  classes: [background, hat, hair, sunglasses, upper-clothes, skirt, pants, dress, belt, shoe, face,
    leg, arm, bag, scarf, torso-skin]
  groups:
    upper-clothes: [coat]
    shoe: [left-shoe, right-shoe]
    leg: [left-leg, right-leg]
    arm: [left-arm, right-arm]
clothes-fine:
  head: clothes-fine
  classes: [background, hat, hair, glove, sunglasses, upper-clothes, dress, coat, socks, pants,
    jumpsuit, scarf, skirt, face, left-arm, right-arm, left-leg, right-leg, left-shoe, right-shoe,
    belt, bag, torso-skin]
mhp-v1:
  head: clothes-fine
  classes: [background, hat, hair, sunglasses, upper-clothes, skirt, pants, dress, belt, left-shoe,
    right-shoe, face, left-leg, right-leg, left-arm, right-arm, bag, scarf, torso-skin]
  groups:
    upper-clothes: [coat]
atr:
  head: clothes-fine
  classes: [background, hat, hair, sunglasses, upper-clothes, skirt, pants, dress, belt, left-shoe,
    right-shoe, face, left-leg, right-leg, left-arm, right-arm, bag, scarf]
  groups:
    upper-clothes: [coat]
    face: [torso-skin]
lip:
  head: clothes-fine
  classes: [background, hat, hair, glove, sunglasses, upper-clothes, dress, coat, socks, pants,
    jumpsuit, scarf, skirt, face, left-arm, right-arm, left-leg, right-leg, left-shoe, right-shoe]
  groups:
    background: [bag, torso-skin]
    pants: [belt]
cihp:
  head: clothes-fine
  classes: [background, hat, hair, glove, sunglasses, upper-clothes, dress, coat, socks, pants,
    torso-skin, scarf, skirt, face, left-arm, right-arm, left-leg, right-leg, left-shoe, right-shoe]
  groups:
    background: [bag]
    pants: [belt]
