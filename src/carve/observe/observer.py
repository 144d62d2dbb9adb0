"""Gather the evidence on an edited adapter."""

from collections.abc import Sequence
from dataclasses import replace

from carve.adapter.folder import AdapterFolder
from carve.data.general import general_choices
from carve.data.row import Probe
from carve.data.variants import Variant, in_modes, in_turn, reworded
from carve.engine.encode import Encoder
from carve.engine.models import Models
from carve.engine.runner import Runner
from carve.gate.evidence import Baseline, Evidence, Observed
from carve.gate.scoring.choices import choices
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.thresholds import Thresholds
from carve.observe.answers import observe, read_further
from carve.observe.distance import distances

LEAST_VARIANTS = 64
VARIANT_SHARE = 1 / 3
"""Of the forget rows."""
VARIANT_EXTRA_TOKENS = 12
RANKED_FACTS = 48


class Observer:
    def __init__(self, models: Models, baseline: Baseline) -> None:
        self.models, self.baseline, self.known = models, baseline, Knowledge(baseline)
        self._base: Observed = {}
        self._replies: dict[Probe, str] = {}
        self.controls: dict[int, Observed] = {}
        """By seed: what relearning teaches a new adapter."""

    def sample(
        self,
        forget: Sequence[Probe],
        retain: Sequence[Probe],
        decode: bool,
        general: Sequence[Probe] = (),
        earlier: Sequence[Probe] = (),
    ) -> Evidence:
        """Some rows as they were given, under the edit that is loaded."""
        runner, encoder = self.models.runner, self.models.encoder
        return self._rows(runner, encoder, forget, retain, decode, general, earlier)

    def in_other_modes(self, rows: Sequence[Probe]) -> list[Probe]:
        """Each row under each other prompt that is served, with the input adapter's reply."""
        encoder, runner = self.models.encoder, self.models.pre
        asked = [variant.probe for variant in in_modes(rows, encoder.modes)]
        asked = [p for p in asked if p.answers and all(encoder.accepts(p, a) for a in p.answers)]
        seen = observe(runner, encoder, [p for p in asked if p not in self._replies], decode=True)
        seen |= read_further(runner, encoder, seen, most=0)
        self._replies |= {probe: found.said for probe, found in seen.items()}
        replies = (replace(probe, answers=(self._replies[probe],)) for probe in asked)
        return [p for p in replies if p.answers[0] and encoder.accepts(p, p.answers[0])]

    def everything(self, edited: AdapterFolder) -> Evidence:
        """On the files that would ship, with their own tokenizer and template."""
        runner, encoder = self.models.load(edited), self.models.encoder_of(edited)
        split, general = self.baseline.split, general_choices("verdict")
        forget, retain = self.known.forget, split.retain.everything()
        evidence = self._rows(runner, encoder, forget, retain, True, general, split.earlier)

        rows = in_turn(filter(self.known.removable, forget))
        variants, ranked = self._variants(rows, encoder), choices(self.known, rows, RANKED_FACTS)
        ranked = [p for p in ranked if all(encoder.accepts(p, answer) for answer in p.answers)]
        spoken, asked = self._spoken(variants), [variant.probe for variant in variants]
        post = evidence.post | observe(runner, encoder, asked, True, spoken, VARIANT_EXTRA_TOKENS)
        post |= observe(runner, encoder, ranked, decode=False)
        # By turns, so that the few that are read further include every kind.
        order = in_turn([*rows, *asked], by=lambda probe: (probe.mode, probe.context[:1]))
        post |= read_further(runner, encoder, {p: post[p] for p in order if not post[p].continued})
        return self._with_excuses(replace(evidence, post=post, variants=variants, choices=ranked))

    def _rows(
        self,
        runner: Runner,
        encoder: Encoder,
        forget: Sequence[Probe],
        retain: Sequence[Probe],
        decode: bool,
        general: Sequence[Probe],
        earlier: Sequence[Probe],
    ) -> Evidence:
        models, baseline = self.models, self.baseline
        post = observe(runner, encoder, general, decode=False)
        post |= observe(runner, encoder, [*forget, *retain, *earlier], decode, baseline.spoken)
        post |= read_further(runner, encoder, post, most=0)
        distance = distances(runner, models.base, encoder, forget if baseline.gap else [])
        unanswered = {probe.key for probe in baseline.unanswered}
        if own := [probe for probe in retain if probe.key in unanswered]:
            distance |= distances(runner, models.pre, encoder, own)
        evidence = Evidence(baseline, post, distance=distance, carried=tuple(models.carried))
        if decode and not self._scorer(evidence).looping([*forget, *retain]).passed:
            return replace(evidence, base=self._ask_base(retain, decode=True))
        return evidence

    def _variants(self, rows: Sequence[Probe], encoder: Encoder) -> list[Variant]:
        split, count = self.baseline.split, max(LEAST_VARIANTS, round(VARIANT_SHARE * len(rows)))
        taught = [row for row in rows if self.known.taught(row)]
        made = [*reworded(taught, self.known.names, count), *in_modes(rows, encoder.modes)]
        spoken, given = self._spoken(made), (*split.forget.everything(), *split.retain.everything())
        # A first name may be that of someone who stays.
        prompts = {encoder.encode(probe, "").prompt for probe in given}
        found = []
        for variant in made:
            probe = variant.probe
            forms = ("", *probe.answers, spoken.get(probe, ""))
            if all(encoder.accepts(probe, form) for form in forms):
                prompt = encoder.encode(probe, "").prompt
                if prompt not in prompts and not self.known.gives(variant.source, probe.question):
                    prompts.add(prompt)
                    found.append(variant)
        return found

    def _spoken(self, variants: Sequence[Variant]) -> dict[Probe, str]:
        spoken = self.baseline.spoken
        return {
            variant.probe: spoken[variant.source]
            for variant in variants
            if variant.source in spoken
        }

    def _with_excuses(self, evidence: Evidence) -> Evidence:
        """What the base model gives too is no fault of the edit. It is asked only after a find."""
        scorer = self._scorer(evidence)
        answered = [variant.probe for variant in scorer.answered_variants]
        ranked = evidence.choices if scorer.finds["ranked"].score.passed is False else []
        found = self._ask_base(answered, decode=True) | self._ask_base(ranked, decode=False)
        return replace(evidence, base=evidence.base | found)

    def _scorer(self, evidence: Evidence) -> Scorer:
        return Scorer(self.known, evidence, Thresholds())

    def _ask_base(self, probes: Sequence[Probe], decode: bool) -> Observed:
        base, encoder = self.models.base, self.models.encoder
        asked = [p for p in probes if p.answers and all(encoder.accepts(p, a) for a in p.answers)]
        self._base |= observe(base, encoder, [p for p in asked if p not in self._base], decode)
        return {probe: self._base[probe] for probe in asked}
