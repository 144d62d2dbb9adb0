"""One adapter and its probes, loaded. The verbs and the pipeline's stages run these steps."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from carve.adapter.factors import EditableAdapter, Factors
from carve.adapter.folder import AdapterFolder, open_adapter
from carve.adapter.kinds import carried_over
from carve.api.inputs import Inputs
from carve.data.general import general_probes
from carve.data.renamed import renamed
from carve.data.row import Probe
from carve.edit import inner
from carve.edit.task import Task
from carve.engine.encode import Encoder, Example
from carve.engine.load import attach, grow_vocabulary, load_base, load_tokenizer, twin
from carve.engine.runner import Runner
from carve.engine.walk import Layout
from carve.errors import BadInput
from carve.gate.baseline import Baseline
from carve.gate.result import RowResult, Verdict
from carve.gate.verdict import Gate
from carve.observe.attacks.durability import durability
from carve.progress import log
from carve.report.record import Record
from carve.results import ModuleSpectrum, Recipe, Result, Spectrum
from carve.search.registry import apply_recipe
from carve.search.search import Search

SPECTRUM_ROWS = 128
REFUSAL = "I don't know that."


class Job:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, adapter, options = inputs, inputs.adapter, inputs.options
        self.base_model = adapter.loaded_base
        if self.base_model is None:
            log.info("Loading %s", inputs.base)
            self.base_model = load_base(inputs.base, inputs.revision, options.device, options.dtype)
        tokenizer = load_tokenizer(inputs.base, inputs.revision, adapter)
        self.encoder = Encoder(tokenizer, self.base_model, not options.raw_prompts)
        self.dtype = str(self.base_model.dtype).removeprefix("torch.")

        tensors = adapter.tensors()
        if broken := [key for key, tensor in tensors.items() if not tensor.isfinite().all()]:
            raise BadInput(f"{adapter.name}: {broken[0]} holds NaN or infinite values.")
        self.carried = carried_over(adapter.config, tensors)
        model = attach(self.base_model, adapter, tensors)
        self.adapter = EditableAdapter(model, tensors)

        plain, size = twin(self.base_model), model.get_input_embeddings().weight.shape[0]
        if size != plain.get_input_embeddings().weight.shape[0]:
            plain = twin(plain, (plain.get_input_embeddings(), plain.get_output_embeddings()))
            grow_vocabulary(plain, size)
        self.base = Runner(plain)
        self.runner = Runner(model, self.base.packed)
        self.pre = cache(lambda: self.load(adapter))

    def load(self, adapter: AdapterFolder) -> Runner:
        return Runner(attach(self.base_model, adapter, adapter.tensors()), self.runner.packed)

    @cached_property
    def baseline(self) -> Baseline:
        log.info("Measuring the input adapter and the base model")
        self.adapter.load(self.adapter.original)
        baseline = Baseline.measure(self.inputs.split, self.runner, self.base, self.encoder)
        baseline.require_a_verdict_is_possible()
        return baseline

    @cached_property
    def gate(self) -> Gate:
        options = self.inputs.options
        return Gate(
            self.baseline,
            self.encoder,
            self.base,
            self.pre,
            options.claim,
            options.thresholds,
            self.carried,
        )

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.runner, self.adapter.sites)

    def workbench(self, forget: Sequence[Probe], retain: Sequence[Probe]) -> Task:
        def examples(probes: Sequence[Probe]) -> list[Example]:
            return [self.encoder.encode(p, answer) for p in probes for answer in p.answers or [""]]

        def closed(probes: Sequence[Probe]) -> list[Example]:
            # Ending an answer is part of what must be kept.
            return [self.encoder.closed(example) for example in examples(probes)]

        def fitting(made_up: Sequence[Probe]) -> list[Example]:
            found = []
            for probe in made_up:
                with suppress(BadInput):  # Our words made it longer than the model's context.
                    found += examples([probe])
            return found

        def refusals() -> list[Example]:
            declined = fitting([replace(probe, answers=(REFUSAL,)) for probe in forget])
            return list(map(self.encoder.closed, declined))

        seed, vocabulary = self.inputs.options.seed, self.encoder.tokenizer.get_vocab
        return Task(
            self.adapter,
            self.layout,
            self.base,
            self.pre,
            [example for example in examples(forget) if example.answer] or examples(forget),
            closed(retain),
            # The other half of the earlier rows shows whether holding these was enough.
            closed([*general_probes("fit"), *self.inputs.split.earlier[::2]]),
            cache(lambda: fitting(renamed(forget, retain, vocabulary(), seed))),
            refusals,
            seed,
        )

    @cached_property
    def task(self) -> Task:
        return self.workbench(self.baseline.split.forget.fit, self.baseline.split.retain.fit)

    def spectrum(self, task: Task) -> Spectrum:
        log.info("Measuring the spectrum")
        rotations = self.runner.restarting(lambda: inner.spectrum(task, SPECTRUM_ROWS))
        return Spectrum(
            [
                ModuleSpectrum(layer, site.kind, rotations[site].eigenvalues.tolist())
                for layer, groups in enumerate(self.layout.groups)
                for group in groups
                for site in group
            ]
        )

    def search(self, spectrum: Spectrum, method: str | None = None) -> Search:
        options = self.inputs.options
        plan = replace(options, method=method or options.method).plan
        task, split = self.task, self.baseline.split
        if plan == "distil":
            # A new adapter loses whatever it is not shown.
            task = self.workbench(split.forget.fit, [*split.retain.fit, *split.retain.selection])
        return Search(task, self.gate, spectrum, plan)

    def erase(self, spectrum: Spectrum, folder: Path, method: str | None = None) -> Result:
        return self.conclude(self.search(spectrum, method).run(), folder)

    def write(self, factors: Factors, folder: Path) -> AdapterFolder:
        return self.inputs.adapter.write_copy(self.adapter.stored | factors, folder)

    def judge(self, edited: AdapterFolder) -> tuple[Verdict, list[RowResult]]:
        log.info("Scoring the edited adapter, as read back from disk")
        attack = partial(durability, self, edited) if self.inputs.options.durable else None
        return self.gate.judge(self.load(edited), attack)

    def conclude(self, search: Search, folder: Path) -> Result:
        """Gate the search's choice. Afterwards `folder` exists only if it passed."""
        if not search.trials:
            reason = (
                "The spectrum shows nothing to cut: its largest λ is "
                f"{search.spectrum.largest:.2f}, below {search.spectrum.threshold}. Leave out "
                "--method, so that the wide cut is tried."
            )
            return Result(Verdict("refused", reason, self.gate.claim), spectrum=search.spectrum)
        result = self.examine(search.recipe, search.factors, folder)
        result = replace(result, trials=search.trials, spectrum=search.spectrum)
        if result.passed:
            Record.of(self.inputs, open_adapter(folder), result, self.dtype).write(folder)
        else:
            shutil.rmtree(folder)
        return result

    def examine(self, recipe: Recipe, factors: Factors, folder: Path) -> Result:
        """Write an edit to `folder`, and gate it."""
        verdict, rows = self.judge(self.write(factors, folder))
        if {name for _, name, _ in verdict.failures()} == {"survivors"}:
            log.info("Only survivors remain; refitting once, on all listed rows")
            split = self.baseline.split
            task = self.workbench(split.forget.refit(), split.retain.refit())
            again, rows = self.judge(self.write(apply_recipe(task, recipe), folder))
            note = "Refitted on all listed rows; the held-out scores belong to the fit before."
            # The second verdict stands whole if it fails, so that it shows the score that failed.
            held_out = verdict.held_out if again.passed else again.held_out
            notes = (*again.notes, note) if again.passed else again.notes
            verdict = replace(again, held_out=held_out, refitted=True, notes=notes)
        return Result(verdict, recipe, rows=rows)
