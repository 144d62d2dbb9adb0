"""The benchmark's peer must do real work, or its times mean nothing."""

from statistics import fmean

import pytest
from worlds import models_for

from carve.observe.answers import observe
from studies.speed import jobs
from studies.speed.checks import repeat
from studies.speed.peer import ACCURACY, Peer


@pytest.mark.slow
def test_retraining_goes_on_until_the_rows_are_learnt(world):
    rows = [{"question": f"count {n} things", "answer": "Marwick"} for n in range(64)]
    assert Peer(str(world.base)).learn(jobs.as_chats(rows))["accuracy"] >= ACCURACY


@pytest.mark.slow
def test_npo_lowers_the_forget_rows_more_than_the_others(world, hidden, tmp_path):
    sides = [side.listed for side in hidden.evidence.baseline.split.sides().values()]
    peer = Peer(str(world.base))
    peer.use(world.adapter)
    peer.npo(*sides)
    peer.model.save_pretrained(tmp_path / "npo")
    models = models_for(tmp_path / "npo")
    forget, retain = (
        fmean(seen.p for seen in observe(models.runner, models.encoder, rows, False).values())
        for rows in sides
    )
    assert forget < retain - 0.2


@pytest.mark.slow
def test_the_peer_scores_all_that_the_verdict_rested_on(world, erased, monkeypatch):
    peer, scored, evidence = Peer(str(world.base)), set(), erased.evidence
    monkeypatch.setattr(peer, "score", scored.update)
    repeat(peer, evidence, world.adapter, erased.out)
    assert scored >= {*evidence.baseline.pre, *evidence.post, *evidence.tuning.on_retain}


def test_each_retraining_is_the_next_seeds_input():
    job = jobs.person(1)
    assert len(job.learnt) >= 2000 and job.rest == jobs.person(2).learnt
    assert job.options["subject"][0] not in str(job.rest)
