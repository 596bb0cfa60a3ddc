"""Built-in questions with which an exported transformer is checked, so that export needs no data."""

from collections.abc import Iterable

from squad2_plugins.core.features.preprocessing import Preprocessor, WindowFeatures
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.windows import WindowConfig

_RAILWAY = (
    "The Harrow Valley Railway opened on 3 May 1884 to carry slate from the quarries at Penrow to the coast. Its "
    "engineer, Alice Thorne, chose a gauge of 2 ft 3 in (686 mm) because the valley is narrow. Passenger trains "
    'ended in 1951, but volunteers reopened the line, which they call "the Old Lady", twelve years later.'
)
_POLICY = (
    "You can cancel your subscription at any time under Settings > Billing. We refund 80% of the unused months "
    "within 14 days. Backups are encrypted, and we delete them when the account is closed."
)
_MEDICINE = (
    "Iron deficiency is the most common cause of anemia. Symptoms include fatigue, pale skin and shortness of "
    "breath; doctors confirm it by measuring ferritin, a protein that stores iron."
)

ANSWERABLE_PROBES = (
    ("Why did Thorne choose such a small gauge?", _RAILWAY),
    ("When was the line first used?", _RAILWAY),
    ("how do i cancel", _POLICY),
    ("What is ferritin?", _MEDICINE),
)
UNANSWERABLE_PROBES = (
    ("Who owned the copper mines at Penrow?", _RAILWAY),
    ("How many bridges does the railway cross?", _RAILWAY),
    ("When was the company founded?", _POLICY),
    ("What percentage of customers use a phone?", _POLICY),
    ("Which doctor discovered insulin?", _MEDICINE),
    ("What is the most common cause of diabetes?", _MEDICINE),
)


def build_probe_features(pairs: Iterable[tuple[str, str]]) -> list[WindowFeatures]:
    examples = Preprocessor(WindowConfig())(Record(index, *pair) for index, pair in enumerate(pairs))
    return [feature for example in examples for feature in example.features]
