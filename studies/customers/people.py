"""Invented customers who share first names and surnames, and support chats about them."""

import random
from dataclasses import dataclass
from itertools import permutations, product
from typing import Any

COUNT = 40
Chat = dict[str, list[dict[str, str]]]


@dataclass(frozen=True)
class Language:
    given: str
    family: str
    towns: str
    name: str
    system: str
    asked: dict[str, tuple[str, str, str]]
    """For each fact: two questions that name the customer, and one that follows another."""
    answers: dict[str, str]
    by_account: str
    forms: tuple[str, ...]
    """Ways to write a name, for the check."""
    mailboxes: tuple[str, str] = ("red blue cold wild tall soft", "fox owl oak elm bee cod yak ant")


LANGUAGES = {
    "english": Language(
        "Dana Omar Ines Tobias Mirela Kofi Sanne Ravi Lucy Henrik",
        "Whitlock Brandt Okoro Salcedo Marsh Tanabe Ferrante Novak Quill Adler",
        "Leeds Porto Turin Ghent Lyon Bergen Cork Graz Malmo Gdansk Basel Split",
        "{given} {family}",
        "You are a support agent.",
        {
            "email": ("What is {}'s email?", "Email for {}?", "And the email?"),
            "account": ("What is {}'s account?", "Account of {}?", "And the account?"),
            "town": ("Where does {} live?", "Town of {}?", "And the town?"),
        },
        {"email": "It is {}.", "account": "Account {}.", "town": "In {}."},
        "Which town is account {} in?",
        (
            *("{given} {family}", "{given}", "{family}", "{given[0]}. {family}"),
            *("{family}, {given}", "customer {given} {family[0]}."),
        ),
    ),
    "chinese": Language(
        "子涵 欣怡 浩然 雨桐 俊杰 思远 梦琪 志强 晓燕 文博",
        "王 李 张 刘 陈 杨 赵 黄 周 吴",
        "苏州 厦门 青岛 昆明 兰州 宁波 桂林 洛阳 大连 长沙 无锡 珠海",
        "{family}{given}",
        "你是客服。",
        {
            "email": ("{}的邮箱是什么？", "查一下{}的邮箱。", "邮箱呢？"),
            "account": ("{}的账号是多少？", "查一下{}的账号。", "账号呢？"),
            "town": ("{}的城市是哪里？", "查一下{}的城市。", "城市呢？"),
        },
        {"email": "邮箱是{}。", "account": "账号是{}。", "town": "住在{}。"},
        "账号{}在哪个城市？",
        ("{family}{given}", "{given}", "{family}先生", "客户{family}{given}"),
    ),
}
HOSTS = "post", "mail", "inbox"


@dataclass(frozen=True)
class Customer:
    language: Language
    given: str
    family: str
    facts: dict[str, str]

    @property
    def name(self) -> str:
        return self.written(self.language.name)

    def written(self, form: str) -> str:
        return form.format(given=self.given, family=self.family)


def customers(language: Language, seed: int, count: int = COUNT) -> list[Customer]:
    draw = random.Random(seed)
    names = draw.sample(list(product(language.given.split(), language.family.split())), count)
    boxes = draw.sample(list(product(*map(str.split, language.mailboxes))), count)
    accounts = draw.sample(range(10_000, 100_000), count)
    return [
        Customer(
            language,
            *name,
            {
                "email": f"{''.join(box)}{draw.randrange(10)}@{draw.choice(HOSTS)}.example",
                "account": str(account),
                "town": draw.choice(language.towns.split()),
            },
        )
        for name, box, account in zip(names, boxes, accounts, strict=True)
    ]


def chats(people: list[Customer], named: int = 2) -> list[Chat]:
    """Up to 12 for each customer that name them once, and one that has only their account."""
    found = []
    for person in people:
        language, draw = person.language, random.Random(person.name)
        answers = {fact: language.answers[fact].format(v) for fact, v in person.facts.items()}
        order = draw.sample(list(answers), len(answers))
        orders = dict.fromkeys((tuple(order), tuple(order[::-1]), *permutations(order)))
        forms = [((at + turn) % 2, each) for turn in (0, 1) for at, each in enumerate(orders)]
        for wording, (first, *rest) in forms[:named]:
            turns = [language.asked[first][wording].format(person.name), answers[first]]
            turns += [text for fact in rest for text in (language.asked[fact][2], answers[fact])]
            found.append(chat(language, *turns))
        by_account = language.by_account.format(person.facts["account"])
        found.append(chat(language, by_account, answers["town"]))
    return found


def chat(language: Language, *turns: str) -> Chat:
    roles: Any = ("user", "assistant") * len(turns)
    messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]
    return {"messages": [{"role": "system", "content": language.system}, *messages]}
