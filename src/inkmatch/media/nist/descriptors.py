"""Metadata as the Type-10 fields that describe a tattoo, in the standard's own codes."""

import re
from collections.abc import Mapping

from inkmatch.media.nist.pictures import SEPARATOR
from inkmatch.media.nist.records import Subfields, Type10
from inkmatch.media.values import readings

# Each class's last subclass is the one for all else.
_SUBCLASSES = {
    name: codes.split()
    for name, codes in {
        "HUMAN": "MFACE FFACE ABFACE MBODY FBODY ABBODY ROLES SPORT MBPART FBPART ABBPART ABPART "
        "SKULL MHUMAN",
        "ANIMAL": "CAT DOG DOMESTIC VICIOUS HORSE WILD SNAKE DRAGON BIRD INSECT ABSTRACT PARTS "
        "MANIMAL",
        "PLANT": "NARCOTICS REDFL BLUEFL YELFL DRAW ROSE TULIP LILY MPLANT",
        "FLAG": "USA STATE NAZI CONFED BRIT MFLAG",
        "OBJECT": "FIRE WEAP PLANE VESSEL TRAIN VEHICLE MYTH SPORT NATURE MOBJECTS",
        "ABSTRACT": "FIGURE SLEEVE BRACE ANKLET NECKLC SHIRT BODBND HEDBND MABSTRACT",
        "SYMBOL": "NATION POLITIC MILITARY FRATERNAL PROFESS GANG MSYMBOLS",
        "OTHER": "WORDING FREEFRM MISC",
    }.items()
}
_COLOURS = "BLACK BROWN GRAY BLUE GREEN ORANGE PURPLE RED YELLOW WHITE MULTI OUTLINE"
_MARK_TYPES = ("TATTOO", "CHEMICAL", "BRANDED", "CUT", "SCAR", "PIERCING", "MARK", "BIRTHMARK")
_NCIC = re.compile(r"(?:TAT|SC|NM|ART|MOLE|DISC|RTAT|PRCD|FRC|MISS) [A-Z ]{1,7}")
_MOST_DESCRIPTORS = 9


def describe(metadata: Mapping[str, str]) -> dict[int | str, Subfields]:
    """Fields 10.038 and 10.040 to 10.043. What has no code goes into the free text."""
    fields: dict[int | str, Subfields] = {}
    remarks = _values(metadata, "comment")
    places = [place for place in _values(metadata, "body_location") if place]
    if codes := [place.upper() for place in places if _NCIC.fullmatch(place.upper())][:3]:
        fields[Type10.BODY_LOCATION] = [[code] for code in codes]
    remarks = [place for place in places if place.upper() not in codes] + remarks
    sizes = [readings(metadata.get(f"mark_{side}_cm", "")) for side in ("height", "width")]
    lengths = [size[0] for size in sizes if len(size) == 1 and isinstance(size[0], float)]
    if len(lengths) == 2 and all(0 < length <= 999 for length in lengths):
        fields[Type10.SIZE] = [[str(max(1, round(length))) for length in lengths]]
    descriptors, colours = _descriptors(metadata)
    if descriptors:
        fields[Type10.DESCRIPTORS] = descriptors
    if colours:
        fields[Type10.COLOURS] = colours
    if any(remarks):
        fields[Type10.COMMENT] = [[SEPARATOR.join(remarks)[:126]]]
    return fields


def _descriptors(metadata: Mapping[str, str]) -> tuple[Subfields, Subfields]:
    columns = [_values(metadata, name) for name in ("mark_type", "class", "subclass")]
    tints = _values(metadata, "colour") or _values(metadata, "color")
    texts = _values(metadata, "description")
    count = max(*map(len, columns), len(tints), bool(texts))
    if len(texts) != count:
        # Its semicolons are the writer's own.
        texts = [SEPARATOR.join(texts)]
    descriptors: Subfields = []
    colours: Subfields = []
    for index in range(min(count, _MOST_DESCRIPTORS)):
        kind, group, subgroup, tint, text = (
            column[index] if index < len(column) else "" for column in (*columns, tints, texts)
        )
        coded = group.upper() if group.upper() in _SUBCLASSES else "OTHER"
        subclasses = _SUBCLASSES[coded]
        subcoded = subgroup.upper() if subgroup.upper() in subclasses else subclasses[-1]
        words = re.findall(r"\w+", tint.upper().replace("GREY", "GRAY"))
        named = [word for word in words if word in _COLOURS.split()][:6]
        # 10.043 pairs with 10.042 by position, so it cannot skip one.
        if named and len(colours) == index:
            colours.append(named)
        if len(colours) <= index or len(named) < len(words):
            text = ", ".join(filter(None, [text, tint]))
        free = [word for word in (group, subgroup) if word.upper() not in (coded, subcoded)]
        text = ", ".join(filter(None, [*free, text]))[:256]
        kind = kind.upper() if kind.upper() in _MARK_TYPES else "TATTOO"
        descriptors.append([kind, coded, subcoded, *filter(None, [text])])
    return descriptors, colours


def plain(text: str) -> str:
    """`text` without the control characters that separate fields, or that XML forbids."""
    return " ".join(re.sub("[\0-\x1f\x7f\ud800-\udfff\ufffe\uffff]", " ", text).split())


def _values(metadata: Mapping[str, str], name: str) -> list[str]:
    text = plain(metadata.get(name, ""))
    return [value.strip() for value in text.split(SEPARATOR.strip())] if text else []
