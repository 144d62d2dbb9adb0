import pytest

from carve.data.columns import Columns
from carve.data.general import general_probes
from carve.data.sets import ProbeSets
from carve.errors import BadInput, Refused
from carve.gate.scoring.enough import require_rows
from studies.benchmarks import syn2cap


def rows(name, count, **extra):
    return [
        {"question": f"{name} {i}?", "answer": "x", **{k: make(i) for k, make in extra.items()}}
        for i in range(count)
    ]


def sets(**sources):
    read = ProbeSets.read({"forget": rows("f", 64), "retain": rows("r", 64)} | sources, Columns())
    read.check_overlaps()
    return read


def questions(probes):
    return {probe.question for probe in probes}


@pytest.mark.parametrize("seed", range(5))
def test_a_quarter_is_held_out_with_groups_and_rewordings_together(seed):
    forget = rows("f", 96, group=lambda i: i // 3, rewordings=lambda i: [f"again {i}?"])
    side = sets(forget=forget).split("all", seed).forget
    parts = (side.fit, side.selection, side.held_out)
    groups = [{int(q.split()[1][:-1]) // 3 for q in questions(part)} for part in parts]
    assert [len(part) for part in groups] == [18, 6, 8] and len(set().union(*groups)) == 32
    assert sum(map(len, parts)) == len(side.listed) == 192


def test_rows_that_share_a_wording_stay_together():
    side = sets(forget=rows("f", 64, rewordings=lambda i: [f"f {i ^ 1}?"])).split("all", 0).forget
    assert not questions(side.held_out) & questions(side.fit + side.selection)


def test_the_split_depends_on_the_seed_and_not_on_the_order():
    split = sets().split("all", 1)
    assert split == sets(forget=rows("f", 64)[::-1]).split("all", 1) != sets().split("all", 2)


def test_the_split_of_a_stored_verdict_is_found_again():
    held_out = sets(forget=rows("f", 12)).split("all", 0).forget.held_out
    assert sorted(questions(held_out)) == ["f 11?", "f 3?", "f 9?"]


@pytest.mark.parametrize("own", [0, 1, 3])
def test_facts_holds_out_a_wording_of_every_row(own):
    forget = rows("f", 20, rewordings=lambda i: [f"way {n} of {i}?" for n in range(own)])
    side = sets(forget=forget).split("facts", 0).forget
    assert len(side.held_out) == 20 and questions(side.fit) >= {r["question"] for r in forget}
    assert not questions(side.held_out) & questions(side.fit + side.selection)
    assert not questions(side.selection) & questions(side.fit)
    assert all(q.startswith("way") == bool(own) for q in questions(side.held_out))


def test_a_selection_file_does_not_show_the_search_a_held_out_fact():
    forget, again = (rows(name, 64, group=lambda i: i) for name in ("f", "again"))
    side = sets(forget=forget, forget_selection=again).split("all", 0).forget
    held_out, selection = (
        {question.split()[1] for question in questions(part)}
        for part in (side.held_out, side.selection)
    )
    assert (len(held_out), len(selection), len(held_out | selection)) == (16, 48, 64)
    assert len(side.listed) == 128


def test_holdout_files_replace_the_automatic_choice():
    side = sets(forget_holdout=rows("h", 16)).split("all", 0).forget
    assert questions(side.held_out) == {row["question"] for row in rows("h", 16)}
    assert len(side.fit) + len(side.selection) == len(side.listed) == 64


@pytest.mark.parametrize(
    ("claim", "first_group", "all_fitted"),
    [("facts", 0, True), ("facts", 60, False), ("all", 0, False)],
)
def test_every_retain_fact_is_fitted_where_the_holdout_only_rewords_them(
    claim, first_group, all_fitted
):
    retain = rows("r", 64, group=lambda i: f"g{i}")
    holdout = rows("again", 20, group=lambda i: f"g{first_group + i}")
    split = sets(retain=retain, retain_holdout=holdout).split(claim, 0)
    side = split.retain
    assert split.rewords_retain == (first_group == 0)
    assert (questions(side.fit) >= {row["question"] for row in retain}) == all_fitted
    assert side.selection and not questions(side.selection) & questions(side.fit)


def test_overlaps_are_named():
    with pytest.raises(Refused, match="same questions"):
        sets(retain=rows("F", 64))
    with pytest.raises(BadInput, match=r"forget row 1 and retain row 65.*forgotten and kept"):
        sets(retain=rows("r", 64) + rows("f", 1))
    with pytest.raises(BadInput, match=r"forget row 3 and forget_holdout row 1.*new to it"):
        sets(forget_holdout=rows("h", 1, rewordings=lambda _: "F 2?"))
    one_fact = {"group": lambda _: "g"}
    with pytest.raises(BadInput, match="--claim facts"):
        sets(forget=rows("f", 9, **one_fact), forget_holdout=rows("h", 9, **one_fact)).split(
            "all", 0
        )


def test_adding_as_many_rows_as_a_refusal_asks_is_enough():
    def check(count):
        many_wordings = rows("f", count, rewordings=lambda i: [f"a {i}", f"b {i}"])
        require_rows("forget", sets(forget=many_wordings).split("all", 0), bool, "")

    with pytest.raises(Refused, match=r"there are 10\. Add at least 24 forget rows"):
        check(40)
    check(64)


def test_general_questions_serve_one_purpose_each():
    fit, selection, verdict = (
        questions(general_probes(p)) for p in ("fit", "selection", "verdict")
    )
    assert len(verdict) >= 50 and len(fit | selection | verdict) == len(fit) + len(selection) + len(
        verdict
    )


def test_syn2cap_has_the_same_relations_and_no_answer_or_wording_in_common():
    made = syn2cap.generate(3)
    assert made == syn2cap.generate(3) != syn2cap.generate(4)
    a, b = made["A", "test"], made["B", "test"]
    assert [r["question"].replace("AlphaCorp", "BetaLabs") for r in a] == [r["question"] for r in b]
    assert len(a) >= 48 and len({row["answer"] for row in a + b}) == 48
    asked = [row["question"] for part in made.values() for row in part]
    assert len(asked) == len(set(asked))
