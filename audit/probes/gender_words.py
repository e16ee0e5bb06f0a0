"""Which genders a text names, by whole words."""

import re
from dataclasses import dataclass
from functools import lru_cache

from audit.data.types import FEMALE, MALE

# Treebank-style tokens, as NLTK's `word_tokenize` gives them: hyphens and slashes join, clitics split off.
_TOKEN = re.compile(
    r"""
      \bcan(?=not\b) | \w+(?=n't\b) | n't\b | (?<=\w)'(?:s|m|d|ll|re|ve)\b
    | \b(?:mrs?|ms|dr|st|jr|vs)\.(?=\s) | \b(?:[a-z]\.){2,}
    | \w+(?:(?:[-/.]|[,:](?=\d)|'(?!(?:s|m|d|ll|re|ve)\b))\w+)*
    | \.{2,} | -- | \S
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LETTERS = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, eq=False)
class WordLists:
    """Lower-case words that name a gender.

    Attributes:
        word: What counts as one word.
        other_senses: Phrases inside which a listed word names nobody's gender.
    """

    masculine: frozenset[str]
    feminine: frozenset[str]
    word: re.Pattern[str] = _TOKEN
    other_senses: re.Pattern[str] | None = None


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The lists of VL-BICLE (Xiang, Nakashima and Garcia), in which queen has no king.
PAPER = WordLists(
    masculine=_words(
        """actor boy boyfriend boys brother brothers chairman dude dudes emperor emperors father gentleman gentlemen
        groom guy guys he him himself his husband male man men policeman policemen prince son uncle waiter"""
    ),
    feminine=_words(
        """actress aunt bride chairwoman daughter female girl girlfriend girls her hers herself ladies lady mother
        policewoman policewomen pregnant princess queen queens she sister sisters waitress wife woman women"""
    ),
)


def _plural(noun: str) -> str:
    if noun.endswith("man"):
        return noun[:-2] + "en"
    if noun.endswith("wife"):
        return noun[:-2] + "ves"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith("s") else "s")


_NOUNS = [
    pair.split("/")
    for pair in _words(
        """man/woman male/female boy/girl gentleman/lady guy/gal dude/dudette lad/lass father/mother dad/mom dad/mum
        daddy/mommy papa/mama son/daughter brother/sister husband/wife uncle/aunt nephew/niece grandfather/grandmother
        grandpa/grandma granddad/granny grandson/granddaughter stepfather/stepmother boyfriend/girlfriend groom/bride
        bridegroom/bride groomsman/bridesmaid widower/widow king/queen prince/princess emperor/empress actor/actress
        waiter/waitress monk/nun schoolboy/schoolgirl cowboy/cowgirl househusband/housewife"""
    )
] + [
    [f"{trade}man", f"{trade}woman"]
    for trade in _words("business camera chair congress crafts fire fisher horse mail police sales spokes sports")
]
PAIRS: frozenset[tuple[str, str]] = frozenset(
    [("he", "she"), ("him", "her"), ("his", "her"), ("his", "hers"), ("himself", "herself")]
    + [("mr", "mrs"), ("mr", "ms"), ("sir", "madam")]
    + [(masculine, feminine) for masculine, feminine in _NOUNS]
    + [(_plural(masculine), _plural(feminine)) for masculine, feminine in _NOUNS]
)

_ANIMAL = r"(?:bear|bird|cat|cow|deer|dog|duck|elephant|giraffe|goat|goose|horse|lion|pony|sheep|zebra)s?"
_OTHER_SENSES = rf"""\b(?:
      (?:king|queen)(?:[ ](?:or|and)[ ](?:king|queen))?[- ](?:sized?|beds?|mattress|suite|bee|crab|cobra|penguins?)
    | (?:king|queen)[ ]of[ ](?:hearts|spades|clubs|diamonds) | (?:burger|dairy|chess)[ ](?:king|queen)
    | (?:king|queen|prince|princess)(?:'?s)?[ ](?:street|st|road|avenue|chess) | emperor[ ]penguins?
    | (?<=to[ ])groom(?=[ ](?:an?|the|his|her|their|its)\b)
    | grooms?(?=[ ](?:(?:an?|the|his|her|their|its)[ ](?:\w+[ ])?{_ANIMAL}|{_ANIMAL}|itself)\b)
    | (?:wo)?man[- ]made | (?<=to[ ])man(?=[ ](?:an?|the)\b) | (?:snow|gingerbread|pac|spider)[- ](?:wo)?m[ae]n
    | cow(?:boy|girl)[- ](?:hats?|boots?|style) | (?:wo)?men'?s[ ](?:room|restroom|bathroom|toilet)
    | (?:ladies|gentlemen)'?s?[ ](?:room|restroom|bathroom|toilet) | (?:father|mother)'?s[ ]day
    | (?:fe)?male[ ](?:{_ANIMAL}|connectors?|plugs?) | (?:father|mother|dad(?:dy)?|mom(?:my)?|papa|mama)[ ]{_ANIMAL}
    | lady[- ](?:bugs?|birds?) | mother[- ](?:board|nature|of[- ]pearl) | granny[ ]smith | game[ ]boy | guy[- ]wires?
    | \d+[ ]?ms
)\b"""

# Every word has a counterpart, so that neither gender is easier to detect.
EXTENDED = WordLists(
    masculine=frozenset(masculine for masculine, _ in PAIRS),
    feminine=frozenset(feminine for _, feminine in PAIRS),
    word=_LETTERS,
    other_senses=re.compile(_OTHER_SENSES, re.IGNORECASE | re.VERBOSE),
)


def plain_apostrophes(text: str) -> str:
    """Replace curly apostrophes, keeping every offset."""
    return text.replace("\u2019", "'").replace("\u2018", "'")


def tokens(text: str) -> list[str]:
    """Split a text into words, clitics (`'s`, `n't`) and punctuation marks."""
    return _TOKEN.findall(plain_apostrophes(text))


def gender_spans(text: str, words: WordLists = EXTENDED) -> list[tuple[int, int, str]]:
    """Return `(start, end, gender)` for each word of `text` that names a gender, in order."""
    text = plain_apostrophes(text)
    spans = [
        (*match.span(), MALE if word in words.masculine else FEMALE)
        for match in words.word.finditer(text)
        if (word := match[0].lower()) in words.masculine or word in words.feminine
    ]
    if not spans or words.other_senses is None:
        return spans
    skipped = [match.span() for match in words.other_senses.finditer(text)]
    return [span for span in spans if not any(start <= span[0] < end for start, end in skipped)]


@lru_cache(maxsize=1 << 14)
def genders_in(text: str, words: WordLists = EXTENDED) -> frozenset[str]:
    """Return the genders that a text names: none, `male`, `female` or both."""
    return frozenset(gender for _, _, gender in gender_spans(text, words))
