"""An unlearning task: the adapter to edit, its teachers, and the rows, as tokens."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from carve.adapter.factors import EditableAdapter, Factors, Site
from carve.data.general import general_probes
from carve.data.renamed import renamed
from carve.data.row import Probe
from carve.edit.usual import UsualTokens
from carve.engine.encode import Example
from carve.engine.models import Models
from carve.engine.runner import Runner
from carve.engine.train import Loss, negative_log_likelihood, train
from carve.engine.walk import Layout
from carve.errors import BadInput

REFUSAL = "I don't know that."
REPLY_TOKENS = 12


@dataclass
class Task:
    adapter: EditableAdapter
    layout: Layout
    base: Runner
    """The model without the adapter."""
    pre: Callable[[], Runner]
    """Loads a copy of the input adapter, which no edit touches."""
    forget: Sequence[Example]
    retain: Sequence[Example]
    general: Sequence[Example]
    """Rows on which the input adapter's behaviour must hold, whatever answer they carry."""
    unlisted: Callable[[], Sequence[Example]]
    """They stand for what no probe lists: spare training rows, or retain rows with other names."""
    refusals: Callable[[], Sequence[Example]]
    """The questions that get a forget answer, each answered with a refusal."""
    rows_of: Callable[[Probe], Sequence[Example]]
    """One forget row's share of `forget`."""
    seed: int = 0
    plain: Callable[[], Sequence[Example]] = tuple
    """Forget questions, each with the start of the base model's own reply."""

    @classmethod
    def of(
        cls,
        models: Models,
        forget: Sequence[Probe],
        retain: Sequence[Probe],
        seed: int = 0,
        earlier: Sequence[Probe] = (),
        spoken: Mapping[Probe, str] | None = None,
        telling: Callable[[list[Probe]], set[Probe]] = lambda _: set(),
        spare: Sequence[Probe] = (),
        plain: Sequence[Probe] = (),
    ) -> Task:
        """`spoken` holds the adapter's own way to answer some rows, which is what must change.

        `telling` picks the renamed rows to which the input adapter gives a forget answer.
        """
        encoder = models.encoder
        # A wrapping that only the fit uses is answered like the row that it wraps.
        by_origin = {(p.origin, p.answers): text for p, text in (spoken or {}).items()}

        def as_spoken(probe: Probe) -> Probe:
            text = (spoken or {}).get(probe, by_origin.get((probe.origin, probe.answers)))
            return (
                replace(probe, answers=(text,)) if text and encoder.accepts(probe, text) else probe
            )

        def examples(probes: Sequence[Probe]) -> list[Example]:
            return [encoder.encode(p, answer) for p in probes for answer in p.answers or [""]]

        def closed(probes: Sequence[Probe]) -> list[Example]:
            # Ending an answer is part of what must be kept.
            return list(map(encoder.closed, examples(probes)))

        def fitting(made_up: Sequence[Probe]) -> list[Probe]:
            return [p for p in made_up if encoder.accepts(p, "".join(p.answers))]

        forget, retain = list(map(as_spoken, forget)), list(map(as_spoken, retain))

        @cache
        def strangers() -> tuple[list[Probe], list[Probe]]:
            if len(spare) >= len(retain) / 2:
                return fitting(spare), []
            rows = fitting(renamed(forget, retain, encoder.tokenizer.get_vocab(), seed))
            told = telling(rows)
            return [p for p in rows if p not in told], [p for p in rows if p in told]

        def refusals() -> list[Example]:
            asked = (*forget, *strangers()[1])
            return closed(fitting([replace(probe, answers=(REFUSAL,)) for probe in asked]))

        def replies() -> list[Example]:
            return [replace(e, answer=e.answer[:REPLY_TOKENS]) for e in examples(fitting(plain))]

        return cls(
            models.adapter,
            Layout(models.runner, models.adapter.sites),
            models.base,
            lambda: models.pre,
            [example for example in examples(forget) if example.answer] or examples(forget),
            closed(retain),
            # The other half of the earlier rows shows whether holding these was enough.
            closed([*general_probes("fit"), *earlier[::2]]),
            cache(lambda: examples(strangers()[0])),
            refusals,
            lambda probe: examples([as_spoken(probe)]),
            seed,
            replies,
        )

    @property
    def runner(self) -> Runner:
        return self.layout.runner

    @cached_property
    def usual(self) -> UsualTokens:
        return UsualTokens(self.retain)

    def sites(self) -> list[Site]:
        """For methods that treat B·A as one matrix."""
        found = [site for groups in self.layout.groups for group in groups for site in group]
        if any(site.on_parameter for site in found):
            raise BadInput("This method is not defined for LoRA on experts. Leave out --method.")
        return found

    def fine_tune(
        self,
        factors: Factors,
        batches: Iterator[list[Example]],
        steps: int,
        learning_rate: float,
        loss: Loss = negative_log_likelihood,
    ) -> Factors:
        self.adapter.load(factors)
        train(self.runner, self.adapter.parameters.values(), batches, steps, learning_rate, loss)
        return self.adapter.read()

    def learning_rate(self, share: float) -> float:
        return share * self.adapter.typical_b
