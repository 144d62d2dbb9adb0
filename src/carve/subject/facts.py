"""Which of a subject's turns state a fact, and which values in them are secrets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from carve.data.row import Probe
from carve.data.words import words
from carve.gate.scoring.content import Content, added, spans_of
from carve.gate.scoring.phrasing import Phrasing
from carve.subject.find import Subject
from carve.subject.values import values_in

ROUTINE_SHARE = 0.9
"""Of like turns about other people, for a reply to be mere courtesy. Half may share a town."""


def facts_of(subject: Subject, turns: Sequence[Probe], retain: Sequence[Probe]) -> list[Probe]:
    """Rows that share a secret, or else their content, get one group."""
    marked = [replace(turn, secrets=_values(subject, turn)) for turn in turns]
    phrasing, groups, found = Phrasing(marked, retain), dict[str, str](), []
    for turn in marked:
        content = phrasing.content(turn, turn.answers[0])
        routine = phrasing.share_giving(turn, content) >= ROUTINE_SHARE
        if not turn.secrets and (routine or not added(turn.answers[0], turn.prompt)):
            continue
        secrets = turn.secrets or tuple(_own_names(subject, content))
        keys = secrets or (" ".join(content.key),)
        group = next((groups[key] for key in keys if key in groups), f"{subject.written} {keys[0]}")
        groups |= dict.fromkeys(keys, group)
        found.append(replace(turn, secrets=secrets, group=group))
    # Values that only the user's turns hold must not be printed either.
    rest = set(subject.values.values()).difference(*(turn.secrets for turn in found))
    return [*(replace(t, secrets=(*t.secrets, *sorted(rest))) for t in found[:1]), *found[1:]]


def _values(subject: Subject, turn: Probe) -> tuple[str, ...]:
    new = values_in(turn.answers[0]).keys() - values_in(turn.prompt).keys()
    return tuple(value for key, value in subject.values.items() if key in new)


def _own_names(subject: Subject, content: Content) -> Iterator[str]:
    """Names of streets and the like that stand in no other row."""
    own, said = set(subject.rows), words(content.answer)
    for term in content.terms:
        written = content.answer[term.start : term.end]
        opens = len(said) > 1 and content.answer[: term.start].rstrip()[-1:] in ".!?"
        named = len(written) > 1 if term.unspaced else written.istitle() and not opens
        if named and not content.sequence and not subject.name.mentions(written):
            others = (row for row in subject.index.holding(written) if row not in own)
            if not any(spans_of(term, row.text) for row in others):
                yield written
