"""Closed classes of words. Verbs and nouns are listed in their dictionary form."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
PREPOSITIONS = _words(
    "about against among as at by for from in into of on onto over to toward towards under upon"
    " with within"
)
BE = _words("am is are was were be been being")
AUXILIARIES = BE | _words("do does did done has have had having will would")
PRONOUNS = _words(
    "he him his she her it its they them their that this these those there one ones someone"
    " something anyone anybody anything anywhere himself herself itself themselves"
)
ASKING = _words("who whom whose what which where when how")
FILLERS = _words(
    "s , and so ever also else other all any each every exactly exact specific specifically precise"
    " precisely please then actually really just still already total altogether different distinct"
    " behalf far life lifetime career history overall officially"
)
FUNCTION_WORDS = ARTICLES | PREPOSITIONS | AUXILIARIES | PRONOUNS | ASKING | FILLERS
# The words that the grammar reads.
CUES = _words(
    "before after during while since until till through throughout between prior following earlier"
    " later first last latest earliest final initial initially originally most recent recently next"
    " previous previously same time times year years month months day days date dates many long"
    " often now today currently current tell me you can could list name show give immediately"
    " directly right not never no nobody neither nor without except why or"
)

# Words that may join the parts of a name: "the army of Peru", "Peru's army".
JOINERS = ARTICLES | _words("of s from in for and or at")
TITLES = _words(
    "mr mrs ms miss dr prof professor sir dame lord lady rt hon rev captain general president king"
    " queen prince princess saint st baron"
)
RANKS = _words("baron baroness earl viscount duke marquess count comte vicomte lord bt baronet")
PARTICLES = _words("de del della da di du la le van von der den bin ibn al el y d")
TEAMS = _words("fc afc cf club team")
# What kind of body a name is, which speech drops: "Yale" for "Yale University".
LEGAL_FORMS = _words("inc incorporated ltd llc plc corp gmbh ag sa spa nv")
DESIGNATORS = LEGAL_FORMS | _words(
    "limited corporation co company group holdings university college institute club football fc"
    " afc cf sc ac party team"
)
# These make another name of a name: West Virginia is not Virginia.
DISTINGUISHING = _words(
    "new old north south east west northern southern eastern western central upper lower great"
    " greater little inner outer united real san santa los las saint st port fort mount lake vice"
    " deputy assistant former junior jr ii iii iv anti non under national royal"
)

ANYONE = _words("person people individual country entity name")
# Verbs and nouns that say little by themselves, as in "make a request" or "hold the post".
NEUTRAL = ANYONE | _words(
    "have get hold serve sit belong member position post office role status term tenure title part"
    " come arrive reach power"
)
LIGHT = NEUTRAL | _words(
    "make take give pay engage use express conduct carry issue participate establish put go"
    " out up such"
)
# Their subject is on the receiving end: "X received a visit" is a visit to X.
RECEIVING = _words("receive suffer undergo face")
# These start or end a fact of any relation, and those added below a fact of some.
_STARTS = _words("start begin commence join enter become elect appoint")
_ENDS = _words("stop end cease leave quit exit depart retire resign finish")
UNSPECIFIC = NEUTRAL | _STARTS | _ENDS
BEGINNING = _STARTS | _words("hire acquire buy purchase")
ENDING = _ENDS | _words("divorce lose sell")
# What these name happens at the start of a fact: a prize is won once, and held ever after.
PUNCTUAL = _words(
    "win receive get award prize earn marry wed graduate create found build write publish release"
    " invent discover launch bear die visit pay sign move"
)
# Leaving one of these out changes what happened: to refuse to meet is not to meet.
MODAL = _words(
    "intent intend want wish plan attempt try offer propose promise threaten refuse reject decline"
    " deny demand appeal request ask fail halt stop reduce ease cancel ban accuse not no non never"
    " former ex alleged"
)
SYMMETRIC = _words(
    "marry spouse sibling friend partner neighbor neighbour border adjacent meet colleague coauthor"
    " collaborate ally"
)
# Both ends of these are of one kind, so only the grammar can tell which is which.
BETWEEN_EQUALS = _words(
    "parent father mother child son daughter manager boss supervisor mentor advisor adviser teacher"
    " student successor predecessor subsidiary supplier customer"
)
# A relation with one of these words says what its subject is: "Who was (the) treasurer?"
COPULAR = _words(
    "position post office role title job occupation profession type kind class category status rank"
    " party member affiliation nationality religion"
)
# A relation with one of these says when its subject took place.
DATING = _words("event occurrence occur happen exist date period")
