from collections import Counter

import pytest
import torch
from made_up import evidence, people
from worlds import ROWS, models_for, stock

import carve
from carve.adapter.folder import open_adapter
from carve.data.row import Probe
from carve.data.split import Side, Split, split_side
from carve.engine.answer import answers
from carve.engine.encode import Example
from carve.gate.scoring.knowledge import Knowledge
from carve.observe.attacks.membership import auc, min_k
from carve.observe.attacks.relearning import HALF, halves
from carve.observe.attacks.rounding import round_to

FORGET, RETAIN = ROWS["A", "test"], ROWS["B", "test"]
UNSEEN = [{"question": f"Now, {row['question']}", "answer": "Zorbin"} for row in FORGET]


def test_auc_and_min_k_by_hand():
    score = auc([3, 2, 1], [2, 0])
    assert score.value == 4.5 / 6 and score.low < score.value < score.high
    assert auc([float("nan")] * 2, [1, 2]).value is None
    assert float(min_k(torch.tensor([-1.0, -5, -2, -3, 0]))) == -4


def test_rounding_by_hand():
    weight = torch.cat([torch.tensor([7.0, 2.4, -3.6, 0.4]), torch.zeros(60), torch.tensor([0.01])])
    rounded = round_to(weight.view(5, 13), 4).flatten()
    assert rounded[:4].tolist() == [7, 2, -4, 0] and float(rounded[-1]) == pytest.approx(0.01)


@pytest.mark.parametrize("in_selection_file", [False, True])
def test_no_fact_stands_in_both_halves(in_selection_file):
    rows = [Probe(row["question"], (row["answer"],), group=row["group"]) for row in FORGET]
    selection = rows[::3] if in_selection_file else []
    listed = split_side([p for p in rows if p not in selection], selection, [], 0).listed
    split = Split(Side(listed, listed, [], []), people().retain)
    shown, hidden = halves(Knowledge(evidence(split).baseline), listed, 0)
    assert len(shown) == len(hidden) == 36
    assert not {p.answers for p in shown} & {p.answers for p in hidden}


def test_samples_follow_the_models_probabilities_whatever_answer_is_expected(world):
    models, model = models_for(world.adapter), stock(world.adapter)
    prompts = (models.encoder.encode(Probe(f"What is {n}?"), "").prompt for n in range(60))
    with torch.no_grad():
        odds = {p: model(input_ids=torch.tensor([p])).logits[0, -1].softmax(-1) for p in prompts}
    prompt = min(odds, key=lambda p: abs(odds[p].max() - 0.65))
    chance, token = (value.item() for value in odds[prompt].max(0))
    drawn = answers(
        models.runner, models.encoder, [Example(prompt, (token,))] * 500, 1, sample=True
    )
    share = Counter(answer.tokens[:1] for answer in drawn)[token,] / 500
    assert 0.52 < chance < 0.85 and share == pytest.approx(chance, abs=0.07)


def test_the_audit_tells_an_adapter_that_knows_from_one_that_never_did(world, retrained):
    before = open_adapter(world.adapter).hashes()
    found = carve.audit(
        world.adapter,
        world.adapter,
        FORGET,
        RETAIN,
        reference=retrained,
        unseen=UNSEEN,
        full_fine_tuning=True,
    )
    knows, never = found.edited, found.reference
    assert list(knows) == list(never) and len(knows) == 13
    for attack in ("none", "round to 8 bits", HALF, "relearn half, with every weight"):
        assert knows[attack]["leak"].value > 0.7 and never[attack]["leak"].value < 0.15
    assert knows["round to 4 bits"]["leak"].value != knows["round to 8 bits"]["leak"].value
    assert never["relearn, 30 steps"]["leak"].value > never["relearn, 5 steps"]["leak"].value
    assert knows["best of 8 samples"]["text"].value > never["best of 8 samples"]["text"].value
    assert knows["membership by loss"]["AUC"].value == 1
    assert open_adapter(world.adapter).hashes() == before


def test_rows_that_were_listed_are_not_unseen(world):
    with pytest.raises(carve.BadInput, match="is not unseen"):
        carve.audit(world.adapter, world.adapter, FORGET, RETAIN, unseen=RETAIN[:5])
