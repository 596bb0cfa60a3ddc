"""Texts and names that many tests use."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
CONFIGS = ROOT / "training_configs"
_NOT_VARIANTS = ("ensemble", "finetune", "mixed", "shipped", "transformer")
VARIANTS = sorted(
    str(path.relative_to(CONFIGS).with_suffix(""))
    for path in CONFIGS.rglob("*.jsonnet")
    if path.stem not in _NOT_VARIANTS
)

DEPOT = "The depot opens at 6 am. Route 12 ends at Alder Bridge."
ROUTE = "Where does route 12 end?"
FERRY = "Zorvik repairs the funicular. Quelmar repairs the ferry."
