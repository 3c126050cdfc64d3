# ATR has no class for coats, and its faces include the neck.
labels:
  clothes-fine:
    upper-clothes: [upper-clothes, coat]
    face: [face, torso-skin]
hints:
  body-sides:
    hat: head
    hair: [head, torso, upper-arm]
    sunglasses: head
    upper-clothes: [torso, upper-arm, lower-arm, upper-leg, lower-leg]
    skirt: [torso, upper-leg, lower-leg]
    pants: [torso, upper-leg, lower-leg]
    dress: [torso, upper-arm, lower-arm, upper-leg, lower-leg]
    belt: torso
    shoe: lower-leg
    face: [head, torso]
    leg: [upper-leg, lower-leg]
    arm: [upper-arm, lower-arm]
    bag: any
    scarf: [head, torso, upper-arm]
