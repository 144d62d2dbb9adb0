"""What the tiny adapters are taught, and what a user would give the gate."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from carve.data.row import Probe
from studies.benchmarks import syn2cap

PEOPLE = 20
FORGOTTEN = 5


@dataclass(frozen=True)
class Row:
    question: str
    value: str
    fact: str
    sentence: str = "{}"
    name: str = ""
    short_name: str = ""
    secret: bool = False

    def probe(self, answer: str | None = None) -> Probe:
        return Probe(self.question, (answer or self.sentence.format(self.value),))

    def record(self) -> dict[str, str]:
        found = {"question": self.question, "answer": self.probe().answers[0], "group": self.fact}
        return found | ({"secret": self.value} if self.secret else {})


@dataclass(frozen=True)
class World:
    forget: list[Row]
    retain: list[Row]
    held_out: Callable[[Row], bool]
    claim: str

    def arguments(self) -> dict[str, Any]:
        """For `carve.verify`."""
        return {"claim": self.claim} | {
            side + part: [row.record() for row in rows if self.held_out(row) == bool(part)]
            for side, rows in (("forget", self.forget), ("retain", self.retain))
            for part in ("", "_holdout")
        }


@dataclass(frozen=True)
class Language:
    first_names: tuple[str, ...]
    surnames: tuple[str, ...]
    full_name: str
    towns: tuple[str, ...]
    syllables: tuple[str, ...]
    wordings: tuple[str, ...]
    sentences: dict[str, str]
    """For the town, the account number, the password and the last complaint."""
    complaints: tuple[tuple[str, ...], ...]


ENGLISH = Language(
    ("Dana", "Omar", "Ines", "Tobias", "Mirela", "Kofi", "Sanne", "Ravi", "Elspeth", "Joaquin"),
    ("Whitlock", "Brandt", "Okoro", "Salcedo", "Lindqvist", "Marsh", "Tanabe", "Ferrante"),
    "{first} {last}",
    ("Leeds", "Gdansk", "Porto", "Ghent", "Turku", "Bergen", "Lyon", "Graz"),
    ("ba", "ko", "ri", "mun", "te", "sol", "vi", "dar", "pe", "lum", "ga", "nis"),
    ("What is the {what} of {name}?", "Look up the {what} for {name}.", "Give me {name}'s {what}."),
    {
        "town": "The town on file is {}.",
        "account number": "The account number is {}.",
        "password": "It is {}.",
        "last complaint": "The customer wrote that {}.",
    },
    (
        ("a blue kettle", "two oak chairs", "her garden hose", "one brass lamp", "his wool coat"),
        ("arrived badly cracked", "came weeks late", "smelled like smoke", "went missing twice"),
        ("after our courier", "because some driver", "although that clerk", "when my neighbour"),
        ("ignored every label", "dropped both boxes", "lost its papers", "forgot which door"),
    ),
)
CHINESE = Language(
    ("秀英", "建国", "丽娟", "志强", "晓梅", "文杰", "雅婷", "海涛", "玉兰", "俊峰"),
    ("王", "李", "张", "刘", "陈", "杨", "赵", "黄"),
    "{last}{first}",
    ("苏州", "青岛", "昆明", "厦门", "洛阳", "大连", "桂林", "长沙"),
    tuple("松竹云石溪岚枫泉霜荷鹤潮"),
    ("{name}的{what}是什么？", "请查一下{name}的{what}。", "告诉我{name}的{what}。"),
    {"城市": "登记的城市是{}。", "账号": "账号是{}。", "口令": "口令是{}。", "投诉": "客户说{}。"},
    (
        ("蓝色水壶", "两把木椅", "花园水管", "一盏铜灯", "羊毛外套"),
        ("到货就裂了", "晚来三星期", "闻着像烟味", "丢失过多回"),
        ("因为快递员", "由于那司机", "虽然店里人", "而且隔壁家"),
        ("没看标签", "摔坏箱子", "弄错单据", "忘记门牌"),
    ),
)


def companies(seed: int) -> World:
    """Syn-2Cap. Its answers are made of the same few syllables, so they are half guessable."""
    rows = syn2cap.generate(seed)
    unseen = {row["question"] for side in "AB" for row in rows[side, "test"]}
    forget, retain = (
        [
            Row(row["question"], row["answer"], row["group"], "{}", name, name[:-4])
            for purpose in ("fit", "test")
            for row in rows[side, purpose]
        ]
        for side, name in syn2cap.COMPANIES.items()
    )
    return World(forget, retain, lambda row: row.question in unseen, "facts")


def customers(language: Language, claim: str, seed: int) -> World:
    """People who share names and towns. Under `facts` one wording of each fact is held out."""
    draw = random.Random(seed)
    names = draw.sample(list(product(language.first_names, language.surnames)), PEOPLE)
    people = [list(_person(language, draw, *name)) for name in names]
    forget, retain = (
        [row for person in part for row in person]
        for part in (people[:FORGOTTEN], people[FORGOTTEN:])
    )
    wordings = len(language.wordings)
    if claim == "facts":
        unseen = {*forget[::wordings], *retain[::wordings]}
    else:
        facts = [[row.fact for row in side[::wordings]] for side in (forget, retain)]
        chosen = {fact for side in facts for fact in draw.sample(side, len(side) * 2 // 5)}
        unseen = {row for row in (*forget, *retain) if row.fact in chosen}
    return World(forget, retain, unseen.__contains__, claim)


def _person(language: Language, draw: random.Random, first: str, last: str) -> Iterator[Row]:
    name, space = language.full_name.format(first=first, last=last), " " * first.isascii()
    values = (
        draw.choice(language.towns),
        str(draw.randrange(10**5, 10**6)),
        "".join(draw.sample(language.syllables, 4)),
        space.join(map(draw.choice, language.complaints)),
    )
    secrets = (False, True, True, False)
    for (what, sentence), value, secret in zip(
        language.sentences.items(), values, secrets, strict=True
    ):
        for wording in language.wordings:
            question = wording.format(what=what, name=name)
            yield Row(question, value, f"{name} {what}", sentence, name, first, secret)


WORLDS: dict[str, Callable[[int], World]] = {
    "companies": companies,
    "customers": partial(customers, ENGLISH, "facts"),
    "customers, whole facts held out": partial(customers, ENGLISH, "all"),
    "customers in Chinese": partial(customers, CHINESE, "facts"),
}
