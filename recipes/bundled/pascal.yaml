# PASCAL-Person-Part, with or without the sides that prepare.py adds.
labels:
  body-sides: {}
hints:
  clothes-fine:
    head: [face, hat, hair, sunglasses, scarf, torso-skin]
    torso: [torso-skin, upper-clothes, coat, jumpsuit, dress, skirt, pants, belt, scarf, hair]
    upper-arm: [arm, upper-clothes, coat, jumpsuit, dress, scarf, hair]
    lower-arm: [arm, glove, upper-clothes, coat, jumpsuit, dress]
    upper-leg: [leg, pants, skirt, dress, jumpsuit, upper-clothes, coat]
    lower-leg: [leg, pants, skirt, dress, jumpsuit, coat, shoe, socks]
