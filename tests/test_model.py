"""The packed forward pass and its decoder, against stock transformers and PEFT."""

import datetime
import math
from statistics import fmean

import pytest
import torch
import transformers as hf
from torch.testing import assert_close
from worlds import (
    ARCHITECTURES,
    models_for,
    random_adapter,
    random_base,
    stock,
    stock_probability,
    stock_tokens,
    task_for,
    vocabulary,
)

from carve.data.row import Probe
from carve.edit import wide
from carve.edit.moments import Moments
from carve.engine.answer import answers, next_tokens, probabilities
from carve.engine.encode import Encoder, Example
from carve.engine.runner import Runner
from carve.engine.train import negative_log_likelihood, shuffled, train
from carve.engine.walk import Walk
from carve.errors import BadInput
from carve.results import Step
from carve.search.registry import apply_recipe


def ragged(count=21):
    """Short and long rows with one beginning; one row repeats, and one begins another."""

    def drawn(most):
        return tuple(torch.randint(2, 1000, (int(torch.randint(1, most, ())),)).tolist())

    rows = [Example((7, 8, 9, 10, *drawn(30)), drawn(9), 4) for _ in range(count)]
    return [*rows, rows[0], Example(rows[1].prompt, rows[1].answer[:1], 4)]


@pytest.fixture
def adapter(request, tmp_path):
    base = random_base(tmp_path / "base", getattr(request, "param", "llama"))
    return random_adapter(tmp_path / "adapter", base)


@pytest.mark.parametrize("adapter", ARCHITECTURES, indirect=True)
def test_likelihoods_and_greedy_answers_equal_those_of_stock_peft(adapter):
    models, model, rows = models_for(adapter), stock(adapter), ragged()
    assert models.runner.packed == (model.config.model_type != "bloom")
    models.runner.batch_tokens = 120
    # Rows whose expected answer is the greedy one, whole or in part, skip some of the decoding.
    for row in rows[:6]:
        greedy = stock_tokens(model, row, 5)
        rows += [Example(row.prompt, greedy), Example(row.prompt, (*greedy[:2], 5, 6))]
    found = answers(models.runner, models.encoder, rows, extra=6)
    assert [a.tokens for a in found] == [stock_tokens(model, r, len(r.answer) + 6) for r in rows]
    expected = pytest.approx([stock_probability(model, row) for row in rows], rel=1e-4)
    assert [math.exp(fmean(answer.expected.log_probs)) for answer in found] == expected
    assert probabilities(models.runner, rows) == expected


@pytest.mark.parametrize("adapter", ["llama", "gpt2", "gemma3", "bloom"], indirect=True)
@pytest.mark.parametrize("tokens", [0, 100, 10_000])
def test_moments_do_not_depend_on_how_rows_are_batched(adapter, tokens):
    models, model, rows = models_for(adapter), stock(adapter), ragged()
    layout = task_for(models).layout
    group = layout.groups[1][-1]
    seen = []
    model.get_submodule(group[0].key).register_forward_pre_hook(lambda _, x: seen.append(x[0][0]))
    with torch.no_grad():
        for row in rows:
            model(input_ids=torch.tensor([row.tokens]))
    inputs = torch.cat([states[4:] for states in seen])

    models.runner.batch_tokens, moments = tokens, Moments()
    walk = Walk(layout, rows)
    walk.advance({}, 1)
    walk.observe({group: lambda states, batch: moments.add(states[batch.content()])}, 2)
    assert_close(moments.matrix(), inputs.T @ inputs / len(inputs), atol=1e-4, rtol=1e-3)


def test_modules_with_one_input_share_a_solve(adapter):
    kinds = [
        [site.kind for site in group] for group in task_for(models_for(adapter)).layout.groups[0]
    ]
    attention, mlp = [["q_proj", "k_proj", "v_proj"], ["o_proj"]], [["gate_proj", "up_proj"]]
    assert kinds == [*attention, *mlp, ["down_proj"]]


def test_a_streamed_wide_cut_equals_one_made_in_a_single_pass(adapter):
    models = models_for(adapter)
    at_once = wide.wide_cut(task_for(models), models.adapter.original, directions=2)
    models.runner.batch_tokens = models.runner.most_tokens = 100
    assert_close(
        wide.wide_cut(task_for(models), models.adapter.original, directions=2),
        at_once,
        atol=2e-2,
        rtol=0,
    )
    assert max((at_once[k] - t).abs().max() for k, t in models.adapter.original.items()) > 0.2


def test_gradients_equal_those_of_stock_peft(adapter):
    models, model, rows = models_for(adapter), stock(adapter), ragged(6)
    site = models.adapter.sites[0]
    ours = site.a.requires_grad_()
    theirs = model.get_submodule(site.key).lora_A["default"].weight.requires_grad_()
    negative_log_likelihood(models.runner, models.runner.batch(rows)).backward()
    for row in rows:
        labels = torch.tensor([[-100] * len(row.prompt) + list(row.answer)])
        model(input_ids=torch.tensor([row.tokens]), labels=labels).loss.backward()
    assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)


def test_running_out_of_memory_halves_the_batch(adapter, monkeypatch):
    models, rows = models_for(adapter), ragged()

    def everything():
        models.adapter.load(models.adapter.original)
        found = answers(models.runner, models.encoder, rows, extra=3)
        likelihoods = probabilities(models.runner, rows)
        cut = apply_recipe(task_for(models), (Step("wide-cut", {"directions": 2}),))
        models.adapter.load(models.adapter.original)
        losses = train(
            models.runner, models.adapter.parameters.values(), shuffled(rows, 16, 0), 4, 1e-2
        )
        return [answer.tokens for answer in found], likelihoods, losses, cut

    tokens, likelihoods, losses, cut = everything()
    forward, failures = Runner.forward, []

    def scarce(self, run, *rest):
        if len(run) > 128:
            failures.append(len(run))
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(self, run, *rest)

    monkeypatch.setattr(Runner, "forward", scarce)
    again = everything()
    assert failures and losses[-1] < losses[0]
    assert again[:3] == (
        tokens,
        pytest.approx(likelihoods, rel=1e-4),
        pytest.approx(losses, rel=1e-3),
    )
    assert_close(again[3], cut, atol=2e-2, rtol=0)


def test_next_tokens_is_argmax_with_ties_too():
    logits = torch.randn(50, 1024).mul(2).round()
    assert torch.equal(next_tokens(logits), logits.argmax(-1))


@pytest.mark.parametrize("adapter", ["llama", "bloom"], indirect=True)
def test_the_generation_config_does_not_reach_the_decoder(adapter, tmp_path):
    def spoken():
        models = models_for(adapter)
        return answers(models.runner, models.encoder, rows)

    rows = ragged(4)
    plain = spoken()
    settings = hf.GenerationConfig(repetition_penalty=9.0, do_sample=True, eos_token_id=0)
    settings.save_pretrained(tmp_path / "base")
    assert spoken() == plain


def encoder_with(template):
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=vocabulary().backend_tokenizer, eos_token="<end>", chat_template=template
    )
    return Encoder(tokenizer, hf.AutoModelForCausalLM.from_config(ARCHITECTURES["llama"]()))


def test_a_template_that_prints_the_date_gives_the_same_tokens_every_day():
    encoder = encoder_with("{{ strftime_now('%Y-%m-%d') }} " + vocabulary().chat_template)
    prompt = encoder.decode(encoder.encode(Probe("Who?"), "Me").prompt)
    assert prompt.startswith("2024-07-26") and str(datetime.date.today()) not in prompt


@pytest.mark.parametrize("question", ["What is ", "What is"])
def test_a_one_word_answer_is_not_lost_in_the_prompts_last_token(question):
    encoder = encoder_with(None)
    example = encoder.encode(Probe(question), "the")
    assert encoder.tokenizer.decode(example.prompt) == "What is"
    assert len(example.answer) == 1 and encoder.tokenizer.decode(example.answer) == " the"


def test_a_row_longer_than_the_context_is_reported():
    with pytest.raises(BadInput, match=r"a\.csv, line 9: .* context holds 128"):
        encoder_with(None).encode(Probe("word " * 200, origin="a.csv, line 9"), "x")


def test_a_row_that_the_template_rejects_is_named():
    template = "{% if messages[0].role == 'system' %}{{ raise_exception('No system') }}{% endif %}"
    probe = Probe("Who?", context=(("system", "Be brief."),), origin="a.csv, line 2")
    with pytest.raises(BadInput, match=r"line 2: .* No system"):
        encoder_with(template + vocabulary().chat_template).encode(probe, "x")
