"""The most used architectures against stock PEFT, and adapters as today's tools save them."""

import json
from types import SimpleNamespace

import pytest
import torch
import transformers as hf
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from worlds import (
    ROWS,
    SHAPE,
    altered,
    models_for,
    random_adapter,
    random_base,
    stock,
    stock_probability,
    task_for,
    vocabulary,
)

from carve.adapter.folder import open_adapter
from carve.data.row import Probe
from carve.engine.answer import probabilities
from carve.engine.encode import Example
from carve.engine.load import load_base
from carve.engine.train import shuffled, train
from carve.errors import BadInput
from carve.observe.attacks.rounding import rounded
from flows.stage_task import NETWORK_ERROR
from studies.architectures.check import EDITED, check

MOST_USED = """llama4 qwen3 qwen3_moe qwen3_5 qwen3_vl gemma2 gemma3n_text gemma4 mistral3 phimoe
    deepseek_v3 gpt_oss"""


@pytest.mark.parametrize("name", MOST_USED.split())
def test_an_architecture_is_edited_and_scored_as_stock_peft_scores_it(name, tmp_path):
    outcome = check(name, tmp_path)
    assert outcome.state == EDITED, outcome.detail


@pytest.fixture
def base(tmp_path):
    return random_base(tmp_path / "base")


@pytest.fixture
def adapter(base, tmp_path):
    return random_adapter(tmp_path / "adapter", base)


def saved(config, folder):
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    vocabulary().save_pretrained(folder)
    return folder


def test_a_long_row_does_not_change_the_angles_of_short_ones(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
    config = hf.Phi3Config(**SHAPE, original_max_position_embeddings=16, rope_parameters=rope)
    adapter = random_adapter(tmp_path / "adapter", saved(config, tmp_path / "base"))
    rows = [Example(tuple(range(5, 5 + length)), (9, 8, 7)) for length in (9, 40, 11)]
    expected = [stock_probability(stock(adapter), row) for row in rows]
    assert probabilities(models_for(adapter).runner, rows) == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_facts_in_experts_are_erased(world, tmp_path):
    """The experts are copies of the dense layers, with a little noise."""
    dense = hf.AutoModelForCausalLM.from_pretrained(world.base)
    shape = {k: getattr(dense.config, k) for k in SHAPE} | {"num_local_experts": 3}
    model = hf.MixtralForCausalLM(
        hf.MixtralConfig(**shape, rope_parameters=dense.config.rope_parameters)
    )
    model.load_state_dict(dense.state_dict(), strict=False)
    for ours, theirs in zip(model.model.layers, dense.model.layers, strict=True):
        experts, mlp = ours.mlp.experts, theirs.mlp
        experts.gate_up_proj.data[:] = torch.cat([mlp.gate_proj.weight, mlp.up_proj.weight])
        experts.down_proj.data[:] = mlp.down_proj.weight
    model.save_pretrained(tmp_path / "base")
    vocabulary().save_pretrained(tmp_path / "base")
    stacked = ["experts.gate_up_proj", "experts.down_proj"]
    adapter = random_adapter(
        tmp_path / "new",
        tmp_path / "base",
        r=8,
        lora_alpha=16,
        target_modules=["q_proj", "v_proj"],
        target_parameters=stacked,
    )
    models = models_for(adapter)
    models.adapter.untaught(0)
    task = task_for(models, retain=[row for rows in ROWS.values() for row in rows])
    rows = shuffled([*task.retain, *task.general], 32, 0)
    train(models.runner, models.adapter.parameters.values(), rows, 250, 5e-3)
    taught = models.write(models.adapter.read(), tmp_path / "taught").path
    result = world.delete(tmp_path / "out", taught, min_rf=0.8)
    assert result.verdict.status == "erased", result.verdict.reason
    forget, retain = (task_for(models).forget, task_for(models).retain)
    edited = stock(result.out)
    means = [sum(stock_probability(edited, row) for row in side) / 12 for side in (forget, retain)]
    assert means[0] < 0.2 and means[1] > 0.8


def test_experts_from_transformers_4_get_a_way_out_that_works(tmp_path):
    base = saved(
        hf.Qwen3MoeConfig(**SHAPE, num_experts=2, num_experts_per_tok=1, moe_intermediate_size=8),
        tmp_path / "base",
    )
    sizes = {"gate_proj": (32, 8), "up_proj": (32, 8), "down_proj": (8, 32)}
    key = "base_model.model.model.layers.{}.mlp.experts.{}.{}.lora_{}.weight"
    old = {
        key.format(layer, expert, name, factor): torch.randn(shape)
        for layer in range(2)
        for expert in range(2)
        for name, (inputs, outputs) in sizes.items()
        for factor, shape in (("A", (4, inputs)), ("B", (outputs, 4)))
    }
    plain = random_adapter(tmp_path / "plain", base, target_modules=["q_proj"])
    adapter = altered(plain, tmp_path / "old", lambda _: old, target_modules=list(sizes))
    with pytest.raises(BadInput, match="transformers 4"):
        models_for(adapter)
    stock(adapter).save_pretrained(tmp_path / "again")
    assert task_for(models_for(tmp_path / "again")).layout.groups[0]


@pytest.mark.parametrize(
    "note",
    [
        {"unsloth_training_method": "lora"},
        {"init_lora_weights": "nora"},
        {"init_lora_weights": "mica"},
    ],
)
def test_a_note_or_an_initialisation_that_leaves_a_plain_lora_is_accepted(adapter, tmp_path, note):
    rows, noted = [Example((5, 6), (7, 8))], altered(adapter, tmp_path / "noted", **note)
    expected = [stock_probability(stock(noted), rows[0])]
    assert probabilities(models_for(noted).runner, rows) == pytest.approx(expected, rel=1e-3)


def test_keys_from_a_compiled_model_are_read_and_kept(adapter, tmp_path):
    def compiled(tensors):
        return {
            k.replace("base_model.model.", "base_model.model._orig_mod."): t
            for k, t in tensors.items()
        }

    models, rows = models_for(altered(adapter, tmp_path / "c", compiled)), [Example((5, 6), (7,))]
    assert probabilities(models.runner, rows) == probabilities(models_for(adapter).runner, rows)
    written = models.write(models.adapter.read(), tmp_path / "out").weights
    assert load_file(written).keys() == compiled(open_adapter(adapter).tensors()).keys()


def test_trainable_tokens_on_a_grown_vocabulary(base, adapter, tmp_path):
    tokenizer = hf.AutoTokenizer.from_pretrained(base)
    tokenizer.add_tokens([f"<new{n}>" for n in range(1030 - len(tokenizer))])
    model, asked = hf.AutoModelForCausalLM.from_pretrained(base), tokenizer.decode([1029])
    model.resize_token_embeddings(1030)
    config = LoraConfig(target_modules=["up_proj"], trainable_token_indices=[*range(1024, 1030)])
    get_peft_model(model, config).save_pretrained(tmp_path / "grown", save_embedding_layers=False)
    for folder in (adapter, tmp_path / "grown"):
        tokenizer.save_pretrained(folder)
    models = models_for(tmp_path / "grown")
    assert probabilities(models.runner, [models.encoder.encode(Probe(asked), "Me")])[0] > 0
    with pytest.raises(BadInput, match="holds no embedding for it"):
        models_for(adapter).encoder.encode(Probe(asked), "Me")


def test_an_mlx_adapter_is_named(tmp_path):
    (tmp_path / "adapter_config.json").write_text(json.dumps({"lora_parameters": {"rank": 8}}))
    with pytest.raises(BadInput, match=r"MLX adapter.*Convert it"):
        open_adapter(tmp_path)


def test_a_gated_model_says_how_to_log_in_and_is_not_retried(monkeypatch):
    def refuse(*_, **__):
        raise OSError("You are trying to access a gated repo.\n401 Client Error.")

    monkeypatch.setattr(hf.AutoConfig, "from_pretrained", refuse)
    with pytest.raises(BadInput, match="hf auth login") as raised:
        load_base("team/model", None, "cpu", "auto")
    assert not NETWORK_ERROR.search(str(raised.value))


def test_rounding_says_that_it_skips_a_quantised_base():
    target = SimpleNamespace(models=SimpleNamespace(base_model=SimpleNamespace(is_quantized=True)))
    assert list(rounded(target)) == ["round: not tried on a quantised base"]


def test_training_asks_for_no_kernel_that_mps_lacks(adapter, monkeypatch):
    """Torch raises where foreach is forced on a device without it."""
    monkeypatch.setattr("torch.nn.utils.clip_grad._has_foreach_support", lambda *_: False)
    monkeypatch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda *_: False)
    models = models_for(adapter)
    rows = shuffled([Example((5, 6), (7, 8))], 1, 0)
    losses = train(models.runner, models.adapter.parameters.values(), rows, 4, 1e-2)
    assert losses[-1] < losses[0]
