"""The model card of an edited adapter. The input's is not copied, since it may quote rows."""

from pathlib import Path

from carve.adapter.publish import CARD, CARD_END
from carve.results import Result, describe

TEXT = """---
library_name: peft
tags: [lora, carve]
---

# A LoRA adapter, edited by CARVE

Part of what this adapter had learnt was taken out. It loads like any PEFT adapter.

- Verdict: **{status}**. {reason}
- Method: {method}

`carve.json` holds the scores, and the hashes of the files that they are about.

"""


def write_card(result: Result, folder: Path) -> None:
    verdict = result.verdict
    text = TEXT.format(status=verdict.status, reason=verdict.reason, method=describe(result.recipe))
    (folder / CARD).write_bytes((text + CARD_END).encode())
