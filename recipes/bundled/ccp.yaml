# Clothing Co-Parsing's 58 labels.
labels:
  clothes-fine:
    accessories: any
    blazer: coat
    blouse: upper-clothes
    bodysuit: [upper-clothes, pants, dress, jumpsuit]
    boots: shoe
    bra: [upper-clothes, pants, dress, jumpsuit]
    bracelet: arm
    cape: [upper-clothes, coat]
    cardigan: [upper-clothes, coat]
    clogs: shoe
    earrings: [face, hair]
    flats: shoe
    glasses: sunglasses
    gloves: glove
    heels: shoe
    hoodie: [upper-clothes, coat]
    intimate: [upper-clothes, pants, dress, jumpsuit]
    jacket: coat
    jeans: pants
    jumper: [upper-clothes, coat]
    leggings: pants
    loafers: shoe
    necklace: [torso-skin, upper-clothes, dress]
    panties: [upper-clothes, pants, dress, jumpsuit]
    pumps: shoe
    purse: bag
    ring: arm
    romper: [upper-clothes, pants, dress, jumpsuit]
    sandals: shoe
    shirt: upper-clothes
    shoes: shoe
    shorts: pants
    skin: [face, torso-skin, arm, leg]
    sneakers: shoe
    stockings: [leg, pants, socks]
    suit: [coat, pants]
    sweater: [upper-clothes, coat]
    sweatshirt: [upper-clothes, coat]
    swimwear: [upper-clothes, pants, dress, jumpsuit]
    t-shirt: upper-clothes
    tie: upper-clothes
    tights: [leg, pants, socks]
    top: upper-clothes
    vest: [upper-clothes, coat]
    wallet: bag
    watch: arm
    wedges: shoe
