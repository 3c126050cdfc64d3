# LIP, as prepare.py writes it. It has no class for belts or bags.
labels:
  clothes-fine:
    background: [background, bag]
    enclosed: [background, bag, torso-skin]
    pants: [pants, belt]
hints:
  body-sides:
    enclosed: [background, head, torso]
    hat: head
    hair: [head, torso, upper-arm]
    glove: lower-arm
    sunglasses: head
    upper-clothes: [torso, upper-arm, lower-arm, upper-leg]
    dress: [torso, upper-arm, lower-arm, upper-leg, lower-leg]
    coat: [torso, upper-arm, lower-arm, upper-leg, lower-leg]
    socks: lower-leg
    pants: [torso, upper-leg, lower-leg]
    jumpsuit: [torso, upper-arm, lower-arm, upper-leg, lower-leg]
    scarf: [head, torso, upper-arm]
    skirt: [torso, upper-leg, lower-leg]
    face: head
    arm: [upper-arm, lower-arm]
    leg: [upper-leg, lower-leg]
    shoe: lower-leg
    torso-skin: [head, torso]
