"""Count an adapter's right answers with nothing but transformers and PEFT."""

import argparse
import csv

import torch
from peft import PeftConfig, PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("adapter")
    parser.add_argument("tables", nargs="+", help="CSV files with a question and an answer column")
    arguments = parser.parse_args()
    name = PeftConfig.from_pretrained(arguments.adapter).base_model_name_or_path
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    base = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model = PeftModel.from_pretrained(base, arguments.adapter, strict_adapter_check="error")
    for table in arguments.tables:
        with open(table, newline="") as file:
            rows = list(csv.DictReader(file))
        chats = [[{"role": "user", "content": row["question"]}] for row in rows]
        prompts = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        tokens = model.generate(**prompts, max_new_tokens=20, do_sample=False)
        texts = tokenizer.batch_decode(tokens[:, prompts["input_ids"].shape[1] :], True)
        right = sum(row["answer"] in text for row, text in zip(rows, texts, strict=True))
        print(f"{table}: {right} of {len(rows)} right, such as {texts[0]!r}")


if __name__ == "__main__":
    main()
