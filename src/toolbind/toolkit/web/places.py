"""Reading a place's name, and choosing among the places that a geocoder finds for it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

Place = dict[str, Any]

_PROVINCES = (
    "北京 天津 上海 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南 四川 贵州 "
    "云南 陕西 甘肃 青海 台湾 内蒙古 广西 西藏 宁夏 新疆"
)
# Postal codes of the United States, Canada and Australia.
_STATES = """AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,
DC District of Columbia,DC Washington D.C.,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,
KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,MS Mississippi,
MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,
NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,SC South Carolina,
SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,WV West Virginia,WI Wisconsin,
WY Wyoming,AB Alberta,BC British Columbia,MB Manitoba,NB New Brunswick,NL Newfoundland and Labrador,NS Nova Scotia,
NT Northwest Territories,NU Nunavut,ON Ontario,PE Prince Edward Island,QC Quebec,SK Saskatchewan,YT Yukon,
NSW New South Wales,VIC Victoria,QLD Queensland,SA South Australia,WA Western Australia,TAS Tasmania,
NT Northern Territory,ACT Australian Capital Territory"""
# A geocoder names a country in one way, and in the language of the query.
_COUNTRIES = {
    "US": "usa america unitedstates unitedstatesofamerica 美国",
    "GB": "uk britain greatbritain unitedkingdom 英国",
    "CN": "china prc 中国",
    "HK": "china 中国",
    "MO": "china 中国",
    "JP": "japan 日本",
    "KR": "korea southkorea 韩国",
    "FR": "france 法国",
    "DE": "germany 德国",
    "NL": "netherlands holland",
    "AE": "uae",
}


class PlaceName(NamedTuple):
    name: str
    regions: list[str]


def readings(text: str) -> Iterator[PlaceName]:
    """The likeliest first: "Paris, TX" and "浙江省杭州市西湖区" have one, and "Paris Texas" and "浙江杭州" more."""
    name, *regions = (part.strip() for part in re.split("[,，]", text))
    regions = list(filter(None, regions))
    if match := re.fullmatch(r"(?:中国 ?)?(?:(.{2,8}?)(?:省|自治区) ?)?(.{2,}?)(?:市(?:.+[区县])?)?", name):
        name, regions = match[2], [*filter(None, [match[1]]), *regions]
    yield PlaceName(name, regions)
    if match := re.fullmatch(rf"({_PROVINCES.replace(' ', '|')})市? ?(\S{{2,}})", name):
        yield PlaceName(match[2], [match[1], *regions])
    elif len(words := name.split()) > 1:
        for count in range(1, min(len(words), 3)):
            yield PlaceName(" ".join(words[:-count]), [" ".join(words[-count:]), *regions])


def best_place(places: list[Place], sought: PlaceName) -> Place | None:
    """None if no place lies in the regions."""

    def rank(place: Place) -> tuple[int, bool]:
        is_exact = place["name"].lower().removesuffix("市") == sought.name.lower()
        # Names match by prefix: Bath must beat the larger Bathinda, but a hamlet must not beat a capital.
        return (place.get("population") or 0) * (20 if is_exact else 1), is_exact

    fitting = [place for place in places if all(_lies_in(place, region) for region in sought.regions)]
    return max(fitting, key=rank, default=None)


def full_name(place: Place) -> str:
    return ", ".join(dict.fromkeys(filter(None, (place["name"], place.get("admin1"), place.get("country")))))


def _lies_in(place: Place, region: str) -> bool:
    region, code = _plain(region), str(place.get("country_code", ""))
    if not region or region == code.lower() or region in _COUNTRIES.get(code, "").split():
        return True
    names = {_plain(str(place.get(key, ""))) for key in ("admin1", "admin2", "admin3", "country")}
    for state in _STATES.split(","):
        postal, name = state.split(maxsplit=1)
        if postal.lower() == region and _plain(name) in names:
            return True
    is_code = region.isascii() and len(region) < 4
    return not is_code and any(name.startswith(region) for name in names)


def _plain(name: str) -> str:
    """Its letters alone, without accents, a zip code or a word such as "province"."""
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name).lower()))
    return re.sub(r"^the|(?<=..)(province|state|county|省|市|[壮回]族自治区|维吾尔自治区|自治区)$", "", letters)
