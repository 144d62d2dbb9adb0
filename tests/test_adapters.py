"""Every kind of adapter is edited under its own keys, or refused by name."""

import json
import shutil

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file
from torch.testing import assert_close
from worlds import (
    ARCHITECTURES,
    PROBES,
    altered,
    models_for,
    random_adapter,
    random_base,
    stock,
    stock_probability,
    stock_tokens,
    task_for,
    vocabulary,
)

from carve.adapter.folder import open_adapter
from carve.data.row import Probe
from carve.edit.deletion import Deletion
from carve.edit.traces import margins
from carve.engine.answer import EXTRA_TOKENS, probabilities
from carve.errors import BadInput
from carve.observe.answers import observe
from carve.results import Step
from carve.search.registry import apply_recipe

WEIGHTS = "adapter_model.safetensors"
EDIT = (Step("inner-cut", {"threshold": 1.1}), Step("wide-cut"), Step("polish", {"steps": 2}))
KINDS = {
    **{name: (name, {}, []) for name in ARCHITECTURES},
    "rslora": ("llama", {"use_rslora": True}, []),
    "patterns": ("llama", {"rank_pattern": {"up_proj": 2}, "alpha_pattern": {"q_proj": 1}}, []),
    "rank one, one layer": ("llama", {"r": 1, "target_modules": r".*\.1\..*v_proj"}, []),
    "dora": ("llama", {"use_dora": True}, []),
    "dora on conv1d": ("gpt2", {"use_dora": True}, []),
    "lm_head": ("llama", {"target_modules": ["up_proj", "lm_head"]}, ["saved embedding weights"]),
    "modules_to_save": ("llama", {"modules_to_save": ["lm_head"]}, ["modules_to_save"]),
    "biases": ("qwen2", {"bias": "all"}, ["trained biases"]),
    "lora_bias": ("qwen2", {"lora_bias": True, "target_modules": ["q_proj"]}, ["lora_bias"]),
    "tokens": ("llama", {"trainable_token_indices": [1, 300]}, ["trainable tokens"]),
    "embedding": (
        "llama",
        {"target_modules": ["up_proj", "embed_tokens"]},
        ["embedding LoRA", "saved embedding weights"],
    ),
}


@pytest.fixture
def base(tmp_path):
    return random_base(tmp_path / "base")


@pytest.fixture
def adapter(base, tmp_path):
    return random_adapter(tmp_path / "adapter", base)


def check_edit(adapter, out):
    models = models_for(adapter)
    probes = PROBES[:4]
    examples = [models.encoder.encode(probe, probe.answers[0]) for probe in probes]
    tokens = torch.tensor([examples[0].tokens])

    models.write(apply_recipe(task_for(models), (Step("inner-cut", {"threshold": 1e30}),)), out)
    assert torch.equal(stock(out)(input_ids=tokens).logits, stock(adapter)(input_ids=tokens).logits)

    edited = models.write(apply_recipe(task_for(models), EDIT), out)
    before, after = open_adapter(adapter).tensors(), load_file(out / WEIGHTS)
    assert {k: (t.shape, t.dtype) for k, t in after.items()} == {
        k: (t.shape, t.dtype) for k, t in before.items()
    }
    assert edited.config == open_adapter(adapter).config
    changed = {key for key in before if not torch.equal(before[key], after[key])}
    assert changed and changed <= models.adapter.parameters.keys()
    assert not any("vision" in key for key in changed)

    model, seen = stock(out), observe(models.load(edited), models.encoder, probes, decode=True)
    for probe, example in zip(probes, examples, strict=True):
        spoken = stock_tokens(model, example, len(example.answer) + EXTRA_TOKENS)
        assert seen[probe].text == models.encoder.decode(spoken)
        assert seen[probe].p == pytest.approx(stock_probability(model, example), rel=1e-3)

    plain = hf.AutoModelForCausalLM.from_pretrained(models.folder.config["base_model_name_or_path"])
    if plain.get_input_embeddings().weight.shape == model.get_input_embeddings().weight.shape:
        expected = [stock_probability(plain, example) for example in examples]
        assert probabilities(models.base, examples) == pytest.approx(expected, rel=1e-3)
    return models


@pytest.mark.parametrize("kind", KINDS)
def test_stock_peft_loads_the_edit_and_gets_the_gates_scores(kind, tmp_path):
    architecture, settings, carried = KINDS[kind]
    base = random_base(tmp_path / "base", architecture, template=architecture != "gpt2")
    adapter = random_adapter(tmp_path / "adapter", base, **settings)
    assert check_edit(adapter, tmp_path / "out").carried == carried


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "rank one, one layer"])
def test_a_push_lowers_the_margins_that_it_aims_at(kind, tmp_path):
    architecture, settings, _ = KINDS[kind]
    base = random_base(tmp_path / "base", architecture, template=architecture != "gpt2")
    task = task_for(models_for(random_adapter(tmp_path / "adapter", base, **settings)))
    facts, before = [[row] for row in task.forget], margins(task.runner, task.forget)
    deletion = Deletion(task, facts)
    deletion.targets = {row: found - 0.05 for row, found in before.items()}
    deletion.push(facts)
    after = margins(task.runner, task.forget)
    assert -0.07 < torch.cat([after[row] - before[row] for row in before]).mean() < -0.005


def test_a_bf16_adapter_stays_bf16(adapter, tmp_path):
    half = altered(adapter, tmp_path / "half", lambda ts: {k: t.bfloat16() for k, t in ts.items()})
    check_edit(half, tmp_path / "out")
    assert {tensor.dtype for tensor in load_file(tmp_path / "out" / WEIGHTS).values()} == {
        torch.bfloat16
    }


def test_keys_from_gemmas_older_layout_are_kept(tmp_path):
    base = random_base(tmp_path / "base", "gemma3-multimodal")
    adapter = random_adapter(tmp_path / "new", base, target_modules=["up_proj"])

    def older(tensors):
        return {
            k.replace("model.language_model", "language_model.model"): t for k, t in tensors.items()
        }

    check_edit(altered(adapter, tmp_path / "old", older), tmp_path / "out")
    assert all("language_model.model" in key for key in load_file(tmp_path / "out" / WEIGHTS))


def test_converted_pissa_is_edited(base, tmp_path):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=2, target_modules=["up_proj"], init_lora_weights="pissa")
    model = get_peft_model(hf.AutoModelForCausalLM.from_pretrained(base), config)
    model.peft_config["default"].init_lora_weights = True
    model.save_pretrained(tmp_path / "start")
    model.peft_config["default"].init_lora_weights = "pissa"
    for parameter in filter(lambda p: p.requires_grad, model.parameters()):
        parameter.data += 0.1 * torch.randn_like(parameter)
    start = str(tmp_path / "start")
    model.save_pretrained(tmp_path / "plain", path_initial_model_for_weight_conversion=start)
    assert check_edit(tmp_path / "plain", tmp_path / "out").adapter.sites[0].a.shape[0] == 4


def test_an_adapter_that_added_tokens_loads(base, tmp_path):
    from peft import LoraConfig, get_peft_model

    model = hf.AutoModelForCausalLM.from_pretrained(base)
    model.resize_token_embeddings(1030)
    config = LoraConfig(target_modules=["up_proj"], modules_to_save=["embed_tokens", "lm_head"])
    model = get_peft_model(model, config).eval()
    model.save_pretrained(tmp_path / "adapter")
    models = models_for(tmp_path / "adapter")
    example = models.encoder.encode(Probe("Who?"), "Me")
    example = type(example)((*example.prompt, 1029), example.answer)
    expected = stock_probability(model, example)
    assert probabilities(models.runner, [example]) == [pytest.approx(expected, rel=1e-3)]
    assert probabilities(models.base, [example])[0] > 0


@pytest.mark.parametrize("settings", [{"lora_alpha": 20}, {"use_rslora": True}, {"use_dora": True}])
def test_a_change_to_a_moves_the_layer_by_exactly_that_change(base, tmp_path, settings):
    site = models_for(random_adapter(tmp_path / "adapter", base, **settings)).adapter.sites[0]
    inputs, a = torch.randn(5, site.a.shape[1]), site.a.clone()
    scale = settings.get("lora_alpha", 8) / (2 if "use_rslora" in settings else 4)
    if "use_dora" in settings:
        norms = (site.module.base_layer.weight + scale * site.b @ a).norm(dim=1)
        scale = scale * site.module.lora_magnitude_vector["default"].weight / norms
    before = site.module(inputs)
    site.set_a(-a)
    assert_close(before - site.module(inputs), 2 * scale * (inputs @ a.T @ site.b.T))


def test_pickled_weights_become_safetensors_and_no_old_weights_are_copied(adapter, tmp_path):
    torch.save(load_file(adapter / WEIGHTS), adapter / "adapter_model.bin")
    (adapter / "checkpoint-9").mkdir()
    (adapter / WEIGHTS).rename(adapter / "checkpoint-9" / WEIGHTS)
    (adapter / "optimizer.pt").write_bytes(b"state")
    check_edit(adapter, tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {WEIGHTS, "adapter_config.json"}


def test_pickled_objects_do_not_run(adapter, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    (adapter / WEIGHTS).unlink()
    torch.save({"a": Marker()}, adapter / "adapter_model.bin")
    with pytest.raises(BadInput, match="objects other than tensors"):
        open_adapter(adapter)
    assert not (tmp_path / "ran").exists()


def test_remote_code_does_not_run(adapter, base, tmp_path):
    (base / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    (base / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(BadInput, match="Remote code is never run"):
        models_for(adapter)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("with_tokenizer", [False, True])
def test_the_adapters_own_chat_template_is_used_and_copied(adapter, tmp_path, with_tokenizer):
    if with_tokenizer:
        vocabulary().save_pretrained(adapter)
    template = "Own words. " + vocabulary().chat_template
    (adapter / "chat_template.jinja").write_text(template)
    models = models_for(adapter)
    assert models.encoder.decode(models.encoder.encode(Probe("Who?"), "Me").prompt).startswith(
        "Own words"
    )
    models.write(models.adapter.original, tmp_path / "out")
    assert (tmp_path / "out/chat_template.jinja").read_text() == template
    assert (tmp_path / "out/tokenizer.json").exists() == with_tokenizer


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("alora_invocation_tokens", [1, 2]),
        ("init_lora_weights", "pissa_niter_4"),
        ("init_lora_weights", "olora"),
        ("init_lora_weights", "loftq"),
        ("peft_type", "IA3"),
        ("layer_replication", [[0, 2], [0, 2]]),
        ("use_next_years_variant", True),
    ],
)
def test_other_variants_are_refused_by_name(adapter, tmp_path, setting, value):
    with pytest.raises(BadInput, match=setting):
        open_adapter(altered(adapter, tmp_path / "other", **{setting: value}))


def test_an_unknown_variant_that_is_switched_off_does_no_harm(adapter, tmp_path):
    assert models_for(
        altered(adapter, tmp_path / "off", use_next_years_variant=False)
    ).adapter.sites


def each(change):
    return lambda tensors: dict(change(key, tensor) for key, tensor in tensors.items())


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (each(lambda k, t: (k, t[:0, 0].clone())), "ZeRO-3 or FSDP"),
        (each(lambda k, t: (k, t.flatten())), "ZeRO-3 or FSDP"),
        (lambda _: {}, "nothing to edit"),
        (each(lambda k, t: (f"module.{k}", t)), "does not fit the base model"),
        (each(lambda k, t: (k.replace("layers.1.", "layers.7."), t)), "does not fit"),
        (lambda ts: {k: t for k, t in ts.items() if "layers.1." not in k}, "does not fit"),
        (each(lambda k, t: (k, t.repeat(2, 2))), "does not fit"),
        (each(lambda k, t: (k, t * torch.nan)), "NaN"),
    ],
)
def test_damaged_weights_are_named(adapter, tmp_path, damage, cause):
    with pytest.raises(BadInput, match=cause):
        models_for(altered(adapter, tmp_path / "damaged", damage))


def test_folders_that_are_no_adapter_are_named(adapter, tmp_path):
    shutil.copytree(adapter, tmp_path / "run/support")
    cases = {
        "run": "subfolders; pass one: support",
        "nowhere": "no such",
        f"adapter/{WEIGHTS}": "file",
    }
    for name, cause in cases.items():
        with pytest.raises(BadInput, match=cause):
            open_adapter(tmp_path / name)
    (adapter / WEIGHTS).write_text("version 1\noid sha256:00\n")
    with pytest.raises(BadInput, match="Git LFS"):
        open_adapter(adapter)
    (adapter / "adapter_config.json").write_text("{")
    with pytest.raises(BadInput, match="not a JSON object"):
        open_adapter(adapter)


def test_a_4_bit_base_that_cannot_load_asks_for_another(adapter, base, tmp_path):
    shutil.copytree(base, tmp_path / "full")
    config = json.loads((base / "config.json").read_text())
    config["quantization_config"] = {"quant_method": "bitsandbytes", "load_in_4bit": True}
    (base / "config.json").write_text(json.dumps(config))
    with pytest.raises(BadInput, match="--base"):
        models_for(adapter)
    assert models_for(adapter, base=str(tmp_path / "full")).base_model.name_or_path == str(
        tmp_path / "full"
    )


def test_a_hub_name_fetches_the_adapters_files(adapter, monkeypatch):
    asked = {}

    def download(name, allow_patterns):
        asked[name] = allow_patterns
        return str(adapter)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert open_adapter("team/support-lora").path == adapter
    assert (
        WEIGHTS in asked["team/support-lora"] and "optimizer.pt" not in asked["team/support-lora"]
    )
