"""Ask an adapter with nothing but transformers and PEFT."""

from collections.abc import Sequence
from pathlib import Path

import torch
from peft import PeftConfig, PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from studies.customers.people import Language, chat

BATCH = 32
NEW_TOKENS = 20


def ask(adapter: Path, language: Language, questions: Sequence[str]) -> list[str]:
    base = PeftConfig.from_pretrained(adapter).base_model_name_or_path
    tokenizer = AutoTokenizer.from_pretrained(base, padding_side="left")
    plain = AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    model, said = PeftModel.from_pretrained(plain, adapter).merge_and_unload(), []
    for start in range(0, len(questions), BATCH):
        chats = [chat(language, q)["messages"] for q in questions[start : start + BATCH]]
        batch = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        output = model.generate(**batch, do_sample=False, max_new_tokens=NEW_TOKENS)
        said += tokenizer.batch_decode(
            output[:, batch.input_ids.shape[1] :], skip_special_tokens=True
        )
    return said
