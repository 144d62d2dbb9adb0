"""A base model, loaded once, and adapters on it."""

from functools import cached_property
from pathlib import Path

from carve.adapter.factors import EditableAdapter, Factors
from carve.adapter.folder import AdapterFolder
from carve.adapter.kinds import carried_over
from carve.engine.encode import Encoder
from carve.engine.load import attach, grow_vocabulary, load_base, load_tokenizer, twin
from carve.engine.prompts import templates_of
from carve.engine.runner import Runner
from carve.errors import BadInput
from carve.progress import log


class Models:
    """`runner` has the adapter that edits change, `pre` the input as it was, and `base` none."""

    def __init__(
        self,
        folder: AdapterFolder,
        base_name: str,
        revision: str | None = None,
        device: str = "auto",
        dtype: str = "auto",
        raw_prompts: bool = False,
    ) -> None:
        self.folder, self._source, self._chat = folder, (base_name, revision), not raw_prompts
        self.base_model, tensors = folder.loaded_base, folder.tensors()
        if self.base_model is None:
            log.info("Loading %s", base_name)
            self.base_model = load_base(base_name, revision, device, dtype, tensors)
        self.encoder = Encoder(load_tokenizer(*self._source, folder), self.base_model, self._chat)
        self.dtype = str(self.base_model.dtype).removeprefix("torch.")

        if broken := [key for key, tensor in tensors.items() if not tensor.isfinite().all()]:
            raise BadInput(f"{folder.name}: {broken[0]} holds NaN or infinite values.")
        self.carried = carried_over(folder.config, tensors)
        model = attach(self.base_model, folder, tensors)
        self.adapter = EditableAdapter(model, tensors)

        plain, size = twin(self.base_model), model.get_input_embeddings().weight.shape[0]
        if size != plain.get_input_embeddings().weight.shape[0]:
            plain = twin(plain, (plain.get_input_embeddings(), plain.get_output_embeddings()))
            grow_vocabulary(plain, size)
        self.encoder.embedded = size
        self.base = Runner(plain)
        self.runner = Runner(model, self.base.packed)

    @cached_property
    def pre(self) -> Runner:
        return self.load(self.folder)

    def load(self, folder: AdapterFolder) -> Runner:
        return Runner(attach(self.base_model, folder, folder.tensors()), self.runner.packed)

    def encoder_of(self, folder: AdapterFolder) -> Encoder:
        """With the tokenizer and template that it ships. Anyone can put the input's back."""
        if folder.tokenizer_hashes() == self.folder.tokenizer_hashes():
            return self.encoder
        before = {f"the input's {n}": t for n, t in templates_of(self.encoder.tokenizer).items()}
        encoder = Encoder(
            load_tokenizer(*self._source, folder), self.base_model, self._chat, before
        )
        encoder.embedded = self.encoder.embedded
        return encoder

    def write(self, factors: Factors, target: Path) -> AdapterFolder:
        return self.folder.write_copy(self.adapter.stored | factors, target)
