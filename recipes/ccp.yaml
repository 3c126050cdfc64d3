# Clothing Co-Parsing's 58 labels against the `clothes` model's, with skin as one class.
data:
  upper-clothes: [blazer, blouse, cape, cardigan, coat, hoodie, jacket, jumper, shirt, sweater,
    sweatshirt, t-shirt, top, vest]
  pants: [jeans, leggings, shorts]
  shoe: [boots, clogs, flats, heels, loafers, pumps, sandals, shoes, sneakers, wedges]
  bag: [purse, wallet]
  sunglasses: [glasses]
  ignore: [accessories, bodysuit, bra, bracelet, earrings, gloves, intimate, necklace, panties,
    ring, romper, socks, stockings, suit, swimwear, tie, tights, watch]
predictions:
  skin: [face, leg, arm, torso-skin]
