"""The class names of the public data sets, and `classes.txt`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from mhp.core.errors import InputError
from mhp.core.files import read_lines, write_text
from mhp.core.limits import MAX_CLASSES


def _split_names(text: str) -> tuple[str, ...]:
    return ("background", *text.split())


MHP_V1 = _split_names(
    """hat hair sunglasses upper-clothes skirt pants dress belt left-shoe right-shoe face left-leg
    right-leg left-arm right-arm bag scarf torso-skin"""
)
MHP_V2 = _split_names(
    """cap/hat helmet face hair left-arm right-arm left-hand right-hand protector bikini/bra jacket
    t-shirt polo-shirt sweater singlet torso-skin pants shorts skirt stockings socks left-boot
    right-boot left-shoe right-shoe left-highheel right-highheel left-sandal right-sandal left-leg
    right-leg left-foot right-foot coat dress robe jumpsuit other-full-body headwear backpack ball
    bats belt bottle carrybag cases sunglasses eyewear glove scarf umbrella wallet watch wristband
    tie other-accessory other-upper-body other-lower-body"""
)
CIHP = _split_names(
    """hat hair glove sunglasses upper-clothes dress coat socks pants torso-skin scarf skirt face
    left-arm right-arm left-leg right-leg left-shoe right-shoe"""
)
LIP = tuple("jumpsuit" if name == "torso-skin" else name for name in CIHP)
ATR = MHP_V1[:-1]
PASCAL = _split_names("head torso upper-arm lower-arm upper-leg lower-leg")
PASCAL_M2FP = _split_names("lower-arm head upper-leg torso lower-leg upper-arm")


def read_classes(path: Path) -> tuple[str, ...]:
    """One name on each line, starting with the background."""
    return validate_class_names(read_lines(path), path)


def write_classes(path: Path, names: Iterable[str]) -> None:
    write_text(path, "".join(f"{name}\n" for name in names))


def validate_class_names(names: list[str], path: Path) -> tuple[str, ...]:
    if not 2 <= len(names) <= MAX_CLASSES + 1:
        raise InputError(
            f"{path}: {len(names)} names; expected the background and 1 to {MAX_CLASSES} classes, "
            "one on each line"
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path}: {name!r} is listed {count} times")
    if "background" in map(str.casefold, names[1:]):
        raise InputError(f"{path}: the background is label 0, so it must be on the first line")
    return tuple(names)
