"""English word lists for the rules. All words are in lower case."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUESTION_WORDS = _parse_words("what which who whom whose when where why how")
COPULAS = _parse_words("is are was were")
AUXILIARIES = COPULAS | _parse_words("do does did has have had can could will would should must may might be been")
ARTICLES = _parse_words("a an the")
PREPOSITIONS = _parse_words("of in on at to for with by from as into about")
PRONOUNS = _parse_words("i me my we us our you your he him his she her it its they them their this that these those")
DEICTIC_WORDS = _parse_words("it its this that these those they them their he she his her such so here there")
"""A question with one of these words depends on earlier text."""
NEGATIONS = _parse_words("not no never n't cannot without except neither nor")
FUNCTION_WORDS = QUESTION_WORDS | AUXILIARIES | ARTICLES | PREPOSITIONS | PRONOUNS | _parse_words("and or there 's")

TASK_VERBS = _parse_words(
    """access activate add adjust apply approve assign attach avoid book build calculate call cancel change check choose
    claim clean clear close compare complete configure confirm connect contact control convert copy create customize
    define delete deploy determine diagnose disable display download edit enable encrypt enroll enter export extend
    file filter find fix generate get handle identify implement import improve increase install join keep launch limit
    list load log lower make manage measure modify monitor mount move obtain open order override pay prepare prevent
    print protect provide publish qualify read receive recover reduce register remove rename renew replace report
    request reset resolve restore restrict retrieve review run save schedule search select send set share sign specify
    start stop store submit switch terminate test track transfer treat turn update upgrade upload use verify view
    write"""
)
"""Verbs that a "how do I" question can ask about."""

INSTRUCTION_VERBS = TASK_VERBS | _parse_words("ask click email fill follow go pass press put talk type visit")
"""Verbs that can start an imperative clause."""

# `a b c` are interchangeable. `a > b c` replaces only a, because b or c has other common senses.
_SYNONYM_GROUPS = """
    began started commenced; begin > start; begins > starts; built > constructed; constructed > built;
    build > construct; bought purchased; buy > purchase; purchase > buy; founded > established started;
    created > made produced; create > make; killed > slain; wrote > authored penned;
    said > stated; stated > said; located situated; occurred happened; occur happen;
    occurs happens; received > got; receive > get; obtain > get; obtained acquired; acquire > get; require > need;
    requires > needs; required > needed; needed > required; allowed permitted; allow > permit; allows > permits;
    helped assisted aided; assist > help; chose > picked; chosen selected; choose > pick; select > choose;
    showed > demonstrated; demonstrated > showed; discovered > found; ended > finished concluded; completed finished;
    increased > rose; decreased > fell; reduced > lowered; reduce > lower; attempted > tried; tried > attempted;
    believed > thought; believe > think; remained stayed; remain > stay; utilized > used; utilize > use;
    provided > supplied; provide > supply; provides > supplies; contains > includes; contain > include;
    defeated > beat; married > wed; replaced > superseded; changed altered modified; modify > change; alter > change;
    remove > eliminate; removed > eliminated; delete > remove erase; repair > fix; prevent > stop; submit > send;
    considered > deemed; called > termed; invented > devised; announced > declared; refused > declined;
    large big; larger bigger; largest biggest; small > little; smallest > tiniest; main principal > chief;
    primary > main; important > significant; significant > important; famous renowned; wealthy > rich;
    difficult > hard; quickly rapidly; often frequently; usually typically normally; mostly mainly primarily;
    approximately > roughly; initially originally; previously formerly; entire > whole; additional > extra;
    numerous > many; several > multiple; maximum > highest; minimum > lowest;
    annual yearly; film > movie; films movies; movie > film; country nation; countries nations;
    area > region; region > area; areas regions; company > firm business; companies > firms businesses;
    children kids; child kid; people > individuals; students pupils; doctor physician;
    doctors physicians; author > writer; writer > author; employees workers;
    father dad; mother mom; wife > spouse; husband > spouse; car automobile; cars automobiles;
    illness disease; illnesses diseases; medicine > medication; medication > medicine; price > cost;
    fee > charge; money > cash; goal > aim; purpose > aim; method > technique; methods techniques; problem > issue;
    problems > issues; result > outcome; results > outcomes; type > kind sort; types > kinds;
    part > portion; idea > notion; ideas > notions; rules > regulations; regulations > rules; battle > fight;
    ship > vessel; ships > vessels; song > track; photo > picture; error > mistake; customer client
"""


def _parse_synonyms(text: str) -> dict[str, list[str]]:
    synonyms = {}
    for group in text.split(";"):
        words, _, targets = (part.split() for part in group.partition(">"))
        for word in words:
            synonyms[word] = [other for other in words + targets if other != word]
    return synonyms


SYNONYMS = _parse_synonyms(_SYNONYM_GROUPS)
"""Written by hand, because the nearest neighbors of a word vector include its antonyms."""
