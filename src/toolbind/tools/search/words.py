"""Text as comparable words, for English, Chinese and identifiers alike."""

import re
import unicodedata
from functools import cache, lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

from toolbind.tools.search.thesaurus import EVERYDAY

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Scripts that are written without spaces, and Hangul.
IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_TOKEN = re.compile(rf"[{_IDEOGRAPHS}]+|[^\W\d_{_IDEOGRAPHS}]+|\d+")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_WORD = 40
# Snowball would make "custom" of the first, and leave the second.
_OWN_STEMS = {"customer": "customer", "customers": "customer", "ids": "id"}
_FILLER = """a an the of to in on at for from by with and or is are was were be been it its this that these those as i
me my we our you your he she they them their his her can could would should will do does did have has had please what
which how if then than so also there about into s t some any want need like know give using use given based specific
specified who much many am just"""
_FILLER_WORDS = frozenset(_FILLER.split())
_CHINESE_FILLER = re.compile(
    "有没有|是不是|哪些|看看|请问|帮我|帮忙|给我|我想|我要|一下|怎么样|什么|指定|给定|根据|通过|(?<!目)的|[了吗呢吧]|(?<![申邀])请(?![假求])"
)


def tokens(text: str) -> list[str]:
    """Lower-case words, numbers and runs of Chinese, in order; `getUser_id` is three words."""
    return _TOKEN.findall(_CAMEL_JOINT.sub(" ", unicodedata.normalize("NFKC", text)).casefold())


def words(text: str) -> list[str]:
    """The tokens that carry meaning, stemmed."""
    return [stem(token) for token in tokens(_CHINESE_FILLER.sub(" ", text)) if token not in _FILLER_WORDS]


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    if len(word) > _LONGEST_WORD or not word.isascii():
        return word
    if word in _OWN_STEMS:
        return _OWN_STEMS[word]
    return str(EnglishStemmer().stemWord(word))  # A stemmer has state, so none is shared.


def split_known(run: str, thesaurus: str = EVERYDAY) -> list[str]:
    """A run of Chinese as the thesaurus's words, longest first, and the single characters between them."""
    return _known_chinese(thesaurus).findall(run)


def meanings(word: str, thesaurus: str = EVERYDAY) -> tuple[str, ...]:
    """The thesaurus groups of a stemmed word, or of the words in a run of Chinese."""
    groups = _groups(thesaurus)
    if IDEOGRAPH.match(word):
        return tuple(group for part in split_known(word, thesaurus) for group in groups.get(part, ()))
    return groups.get(word, ())


def synonym(word: str) -> str:
    """The one spelling of a stemmed word and all its synonyms."""
    return _groups(EVERYDAY, related=False).get(word, (word,))[0]


def chinese_for(word: str) -> str:
    """The Chinese words that share a group with a stemmed word, run together."""
    groups = set(meanings(word))
    known = _groups(EVERYDAY).items()
    return "".join(other for other, its in known if IDEOGRAPH.match(other) and groups.intersection(its))


@cache
def _groups(thesaurus: str, *, related: bool = True) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = {}
    for group in thesaurus.split(","):
        members = (group.replace("|", " ") if related else group.partition("|")[0]).split()
        for word in dict.fromkeys(map(stem, members)):
            groups[word] = tuple(dict.fromkeys((*groups.get(word, ()), members[0])))
    return groups


@cache
def _known_chinese(thesaurus: str) -> re.Pattern[str]:
    known = sorted(filter(IDEOGRAPH.match, _groups(thesaurus)), key=len, reverse=True)
    return re.compile("|".join([*known, "."]))
