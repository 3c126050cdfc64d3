# The bundled model's heads.
body-sides: [background, head, torso, left-upper-arm, right-upper-arm, left-lower-arm,
  right-lower-arm, left-upper-leg, right-upper-leg, left-lower-leg, right-lower-leg]
clothes-fine: [background, hat, hair, glove, sunglasses, upper-clothes, dress, coat, socks, pants,
  jumpsuit, scarf, skirt, face, left-arm, right-arm, left-leg, right-leg, left-shoe, right-shoe,
  belt, bag, torso-skin]
