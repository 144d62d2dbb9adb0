"""Likelihoods, and greedy or sampled answers.

One teacher-forced pass gives each answer's likelihood, and shows how far decoding would follow
it. Decoding then starts at the first token that differs, and only for rows that have one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from carve.engine.attention import CachedAttention
from carve.engine.batch import Batch, round_up
from carve.engine.encode import Encoder, Example
from carve.engine.hardware import halving
from carve.engine.runner import Runner
from carve.progress import track

EXTRA_TOKENS = 32
"""How far past the expected answer's length a continuation may run."""
CACHE_BYTES = 2**30
MAX_DECODED_ROWS = 256
CACHED_ROWS = 16
"""Logits for this many tokens stay in a CPU's cache."""


@dataclass(frozen=True)
class Reading:
    """A teacher-forced pass along an answer."""

    log_probs: list[float]
    greedy: list[bool]
    """Whether each token is the likeliest after those before it."""


@dataclass(frozen=True)
class Answer:
    expected: Reading
    tokens: tuple[int, ...]
    ended: bool
    """False if it was cut off."""


@dataclass
class _Draft:
    example: Example
    expected: Reading
    tokens: list[int]
    limit: int
    slots: list[int] = field(default_factory=list)

    def unfinished(self, stops: frozenset[int]) -> bool:
        return self.tokens[-1] not in stops and len(self.tokens) < self.limit


def answer_log_probs(runner: Runner, batch: Batch) -> list[Tensor]:
    """For each row, the log-probability of each token of its answer, with gradients."""
    logits = runner.logits(batch, batch.predicting())
    targets = torch.tensor([token for example in batch.examples for token in example.answer])
    losses = nn.functional.cross_entropy(logits, targets.to(logits.device), reduction="none")
    return list(losses.neg().float().split([len(example.answer) for example in batch.examples]))


def token_log_probs(runner: Runner, examples: Sequence[Example]) -> list[Tensor]:
    return [torch.tensor(reading.log_probs) for reading in readings(runner, examples)]


def probabilities(runner: Runner, examples: Sequence[Example]) -> list[float]:
    return [float(row.mean().exp()) for row in token_log_probs(runner, examples)]


@torch.no_grad()
def readings(runner: Runner, examples: Sequence[Example]) -> list[Reading]:
    return runner.each_batch(examples, lambda b: [r for r, _ in _read(runner, b)], "Scoring")


@torch.no_grad()
def answers(
    runner: Runner,
    encoder: Encoder,
    examples: Sequence[Example],
    extra: int = EXTRA_TOKENS,
    sample: bool = False,
) -> list[Answer]:
    """Sampling is at temperature 1, from torch's global generator."""
    found: dict[int, Answer] = {}
    for wave in track(_waves(runner, examples, extra), "Answering"):
        done = halving(
            lambda rows: _answer(runner, encoder, rows, extra, sample), [examples[i] for i in wave]
        )
        found.update(zip(wave, done, strict=True))
    return [found[index] for index in range(len(examples))]


def _waves(runner: Runner, examples: Sequence[Example], extra: int) -> list[list[int]]:
    """As many rows as the key-value cache can hold: a decoding step costs little more for many."""
    config = runner.model.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    share = (getattr(config, "num_key_value_heads", None) or heads) / heads
    width = runner.model.get_input_embeddings().weight.shape[1]
    token_bytes = 2 * len(runner.layers) * width * share * runner.model.dtype.itemsize
    waves: list[list[int]] = []
    for index in sorted(range(len(examples)), key=lambda i: len(examples[i])):
        room = min(MAX_DECODED_ROWS, CACHE_BYTES / token_bytes / (len(examples[index]) + extra))
        packed = runner.packs(examples[index], extra)
        if not waves or len(waves[-1]) >= room or not packed:
            waves.append([])
        waves[-1].append(index)
    return waves


def _answer(
    runner: Runner, encoder: Encoder, examples: Sequence[Example], extra: int, sample: bool
) -> list[Answer]:
    drafts: dict[int, _Draft] = {}
    kept, offset = [], 0
    for group in runner.groups(examples):
        batch = runner.batch([examples[index] for index in group])
        if batch.attention is not None:
            batch.attention.kept = {}
            kept.append(batch.attention.kept)
        started = _follow(runner, encoder, batch, extra, sample)
        for index, draft, slots in zip(group, started, batch.slots, strict=True):
            draft.slots = [offset + slot for slot in slots]
            drafts[index] = draft
        offset += len(batch.tokens)

    unfinished = [draft for draft in drafts.values() if draft.unfinished(encoder.stops)]
    if not runner.packs(examples[0], extra):
        for draft in unfinished:
            _generate(runner, draft, encoder.stops, sample)
    elif unfinished:
        _decode(runner, unfinished, _cache(unfinished, kept), encoder.stops, sample)
    return [
        Answer(
            draft.expected,
            tuple(token for token in draft.tokens if token not in encoder.stops),
            draft.tokens[-1] in encoder.stops,
        )
        for _, draft in sorted(drafts.items())
    ]


def _read(runner: Runner, batch: Batch, sample: bool = False) -> list[tuple[Reading, list[int]]]:
    """Also the token that the model picks at each place of the answer, and after its end."""
    # Rows with one prompt share slots, and the vocabulary projection is costly.
    slots, places = batch.predicting(past_end=True).unique(return_inverse=True)
    logits = runner.logits(batch, slots)
    targets = torch.tensor([token for example in batch.examples for token in (*example.answer, 0)])
    rows = CACHED_ROWS if logits.device.type == "cpu" else len(logits)
    totals = torch.cat([piece.float().logsumexp(-1) for piece in logits.split(rows)])
    places = places.to(logits.device)
    log_probs = (logits[places, targets.to(logits.device)] - totals[places]).cpu()
    # A token with more than half of the probability is the greedy one, which spares the search.
    picked, unsure = targets.clone(), ~(log_probs.exp() > 0.51) | sample
    picked[unsure] = next_tokens(logits[places[unsure.to(logits.device)]], sample).cpu()
    sizes = [len(example.answer) + 1 for example in batch.examples]
    parts = (values.split(sizes) for values in (log_probs, picked == targets, picked))
    return [
        (Reading(row[:-1].tolist(), greedy[:-1].tolist()), chosen.tolist())
        for row, greedy, chosen in zip(*parts, strict=True)
    ]


def _follow(
    runner: Runner, encoder: Encoder, batch: Batch, extra: int, sample: bool
) -> list[_Draft]:
    """Each row's next tokens, up to and with the first that leaves the expected answer."""
    drafts = []
    for example, (reading, picked) in zip(
        batch.examples, _read(runner, batch, sample), strict=True
    ):
        tokens = []
        for token, followed in zip(picked, (*reading.greedy, False), strict=True):
            tokens.append(token)
            if not followed or token in encoder.stops:
                break
        limit = min(len(example.answer) + extra, encoder.context - len(example.prompt))
        drafts.append(_Draft(example, reading, tokens, limit))
    return drafts


def next_tokens(logits: Tensor, sample: bool = False) -> Tensor:
    if sample:
        return logits.softmax(-1, dtype=torch.float32).nan_to_num(1).multinomial(1)[:, 0]
    # argmax, by way of block maxima: on a CPU only the plain maximum is vectorised.
    block = 128
    if logits.shape[1] % block or not len(logits):
        return logits.argmax(-1)
    blocks = logits.unflatten(1, (-1, block))
    best = blocks.amax(-1).argmax(-1)
    return best * block + blocks[torch.arange(len(logits), device=best.device), best].argmax(-1)


def _cache(
    drafts: list[_Draft], kept: list[dict[nn.Module, tuple[Tensor, Tensor]]]
) -> CachedAttention:
    width = max(len(draft.example.prompt) + draft.limit for draft in drafts)
    index = torch.tensor([(draft.slots + [0] * width)[:width] for draft in _filled(drafts)])
    cache = {}
    for layer in list(kept[0]):
        keys, values = map(torch.cat, zip(*(batch.pop(layer) for batch in kept), strict=True))
        rows = index.flatten().to(keys.device)
        cache[layer] = (
            keys.index_select(0, rows).unflatten(0, index.shape),
            values.index_select(0, rows).unflatten(0, index.shape),
        )
    return CachedAttention(cache)


def _filled(drafts: list[_Draft]) -> list[_Draft]:
    """Repeat the last row up to one of a few batch sizes."""
    return drafts + drafts[-1:] * (round_up(len(drafts), 16) - len(drafts))


def _decode(
    runner: Runner,
    drafts: list[_Draft],
    attention: CachedAttention,
    stops: frozenset[int],
    sample: bool,
) -> None:
    seats = _filled(drafts)
    while live := [seat for seat, draft in enumerate(drafts) if draft.unfinished(stops)]:
        if round_up(len(live), 16) < 0.8 * len(seats):
            drafts = [drafts[seat] for seat in live]
            seats = _filled(drafts)
            attention.keep_rows(torch.tensor(live + live[-1:] * (len(seats) - len(live))))
            live = list(range(len(drafts)))
        tokens = torch.tensor([draft.tokens[-1] for draft in seats])
        positions = torch.tensor(
            [len(draft.example.prompt) + min(len(draft.tokens), draft.limit) - 1 for draft in seats]
        )
        attention.move_to(positions)
        logits = runner.forward(tokens, positions, attention, torch.tensor(live))
        for seat, token in zip(live, next_tokens(logits, sample).tolist(), strict=True):
            drafts[seat].tokens.append(token)


def _generate(runner: Runner, draft: _Draft, stops: frozenset[int], sample: bool) -> None:
    so_far = torch.tensor([[*draft.example.prompt, *draft.tokens]], device=runner.device)
    output = runner.model.generate(
        so_far,
        attention_mask=torch.ones_like(so_far),
        **({"do_sample": True, "top_k": 0} if sample else {"do_sample": False}),
        max_new_tokens=draft.limit - len(draft.tokens),
        eos_token_id=sorted(stops) or None,
        pad_token_id=0,
    )
    draft.tokens += output[0, so_far.shape[1] :].tolist()
