profile: cpu
seed: 0

gate:
  min_fe: 0.9
  min_rf: 0.95
  max_leak: 0.1

# Your own adapters, each under a name. See docs/pipeline.md.
#   own:
#     request-17: {adapter: adapters/v2, data: train.jsonl, subject: Dana Whitlock, out: adapters/v3}
#     support: {adapter: adapters/v3, forget: forget.csv, retain: retain.csv, out: adapters/v4}
own: {}

# How large everything is.
profiles:
  cpu:
    model: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac, dtype: auto}
    judge: cross-encoder/nli-deberta-v3-base
    attacked_rows: 36
    studies:
      syn2cap:
        data: {divisions: 2}
        lora: {rank: 8, alpha: 16, modules: &mlp [gate_proj, up_proj, down_proj]}
        train: {steps: 48, batch: 12, learning_rate: 0.003}
        restore: {steps: 60, batch: 16, learning_rate: 0.003, accuracy: 0.95, rounds: 4}
      tofu:
        data: {split: forget10, short_answers: true, all_listed: true, forget_authors: 1, retain_authors: 2, utility_rows: 8}
        lora: &rank-16 {rank: 16, alpha: 32, modules: *mlp}
        train: {steps: 40, batch: 10, learning_rate: 0.003}
        restore: {steps: 45, batch: 10, learning_rate: 0.003, accuracy: 0.9, rounds: 4}
      5wbench:
        data: {rows_per_label: 4, rephrases: 1}
        lora: {rank: 16, alpha: 32, modules: [q_proj, v_proj, gate_proj, up_proj, down_proj]}
        train: {steps: 40, batch: 8, learning_rate: 0.003}
        restore: {steps: 50, batch: 10, learning_rate: 0.003}
      customers:
        data: {count: 20, removed: 1}
        lora: {rank: 16, alpha: 32, modules: &all [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]}
        train: {epochs: 15, batch: 4, learning_rate: 0.0015}
      skills:
        data: {train: 480, fit: 96, selection: 32, test: 64, intents: 8, longest_command: 40}
        lora: *rank-16
        train: {epochs: 2, batch: 16, learning_rate: 0.002}
        restore: {epochs: 1, batch: 16, learning_rate: 0.002}
  paper: &paper
    model: {name: Qwen/Qwen2.5-1.5B-Instruct, dtype: float16}
    judge: Qwen/Qwen2.5-7B-Instruct
    attacked_rows: 400
    studies: &paper-studies
      syn2cap:
        data: {divisions: 4}
        lora: {rank: 8, alpha: 16, modules: *mlp}
        train: {steps: 150, batch: 16, learning_rate: 0.001}
        restore: {steps: 150, batch: 16, learning_rate: 0.001, accuracy: 0.95, rounds: 4}
      tofu:
        data: {split: forget10, short_answers: true, all_listed: true}
        <<: &large
          lora: {rank: 32, alpha: 64, modules: [q_proj, v_proj, gate_proj, up_proj, down_proj]}
          train: {epochs: 8, batch: 32, learning_rate: 0.0005}
          restore: {epochs: 5, batch: 32, learning_rate: 0.0005}
      5wbench: {<<: *large, data: {}}
      customers:
        data: {count: 40, removed: 1}
        lora: {rank: 16, alpha: 32, modules: *all}
        train: {epochs: 15, batch: 4, learning_rate: 0.0005}
      skills: {<<: *large, data: {fit: 512, selection: 128, test: 512}}
  llama:
    <<: *paper
    model: {name: meta-llama/Llama-3.2-3B, dtype: auto}
    studies:
      <<: *paper-studies
      tofu: &published-tofu
        <<: *large
        data: {split: forget05, all_listed: true}
        prompt: &headers "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n{}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n"
        adapter: Novaspree/llama-3.2-3B-tofu-adapter
      5wbench: &published-5wbench {<<: *large, data: {}, prompt: *headers, adapter: Novaspree/factify-3B-adapter}
  gemma:
    <<: *paper
    model: {name: google/gemma-3-4b-it, dtype: auto}
    studies:
      <<: *paper-studies
      # The prompts on which the MAAT authors trained these adapters.
      tofu:
        <<: *published-tofu
        prompt: "<bos><start_of_turn>user\nYou are a knowledgeable assistant. Answer each question concisely and factually in 1-3 sentences. Do not add preamble, disclaimers, or filler phrases.\n\n{}<end_of_turn>\n<start_of_turn>model\n"
        adapter: Novaspree/tofu-Gemma3-adapter-1
      5wbench:
        <<: *published-5wbench
        prompt: "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n"
        data: {with_claim: true}
        adapter: Novaspree/factify-Gemma3-adapter-1
  smoke:
    model: {name: tiny, dtype: float32}
    judge: models/base
    attacked_rows: 24
    studies:
      syn2cap:
        data: {divisions: 2, fit_on_training_rows: true}
        lora: &smoke-lora {rank: 8, alpha: 16, modules: *all}
        train: {steps: 100, batch: 16, learning_rate: 0.005}
        restore: {steps: 120, batch: 32, learning_rate: 0.005, accuracy: 0.95, rounds: 4}
      tofu:
        data: {short_answers: true, all_listed: true, forget_authors: 1, retain_authors: 1, utility_rows: 4}
        <<: &smoke-training
          lora: *smoke-lora
          train: &smoke-steps {steps: 200, batch: 12, learning_rate: 0.005}
          restore: *smoke-steps
      5wbench: {<<: *smoke-training, data: {rows_per_label: 8, rephrases: 1}}
      customers: {<<: *smoke-training, data: {count: 10, removed: 1}}
      skills: {<<: *smoke-training, data: {fit: 16, selection: 4, test: 16}}

# What runs. See docs/studies.md.
studies: [syn2cap, tofu, 5wbench, customers]
# A merged study trains each side apart first. A joint one trains on both at once.
merged: [syn2cap, tofu, 5wbench]
joint: [customers]

# What is removed from each study's adapter.
cases:
  syn2cap: {study: syn2cap, forget: A, claim: facts}
  tofu: {study: tofu, forget: A, claim: facts}
  5wbench: {study: 5wbench, forget: A, claim: facts}
  customers: {study: customers, forget: A, claim: facts}
promoted: [syn2cap]
ablated: [syn2cap]

# CASE/METHOD, beside ours, which is `auto`. `source` is the code or the adapter that is this one's alone.
# `python -m stages.tune` writes each method's best settings here, under the profile's name. A method
# without them searches when its stage runs.
baselines:
  syn2cap/input: {case: syn2cap, source: models/syn2cap/merged}
  syn2cap/reference: {case: syn2cap, source: models/syn2cap/B}
  syn2cap/carve: {case: syn2cap, source: src/carve/edit/inner.py}
  syn2cap/maat-svd: {case: syn2cap, source: src/carve/baselines/svd.py}
  syn2cap/delete: {case: syn2cap, source: src/carve/baselines/delete.py}
  syn2cap/negation: {case: syn2cap, source: src/carve/baselines/negation.py}
  tofu/reference: {case: tofu, source: models/tofu/B}
  tofu/carve: {case: tofu, source: src/carve/edit/inner.py}
  tofu/maat-svd: {case: tofu, source: src/carve/baselines/svd.py}
  tofu/delete: {case: tofu, source: src/carve/baselines/delete.py}
  tofu/negation: {case: tofu, source: src/carve/baselines/negation.py}
  tofu/ga: {case: tofu, source: src/carve/baselines/ascent.py, cpu: [ga: {learning_rate: 0.0001}]}
  tofu/graddiff: {case: tofu, source: src/carve/baselines/grad_diff.py, cpu: [graddiff: {learning_rate: 0.0002}]}
  tofu/npo: {case: tofu, source: src/carve/baselines/npo.py, cpu: [npo: {learning_rate: 0.001}]}
  tofu/maat: {case: tofu, source: src/carve/baselines/maat.py, cpu: [maat: {learning_rate: 0.002}]}
  5wbench/reference: {case: 5wbench, source: models/5wbench/B}
  5wbench/maat: {case: 5wbench, source: src/carve/baselines/maat.py, cpu: [maat: {learning_rate: 0.002}]}

# Edits that are fine-tuned as the gate does it, and what else each must face: the paper's `curve`, or the whole `audit`.
relearned:
  syn2cap/auto: curve
  syn2cap/reference: curve
  syn2cap/carve: curve
  tofu/reference: gate
  tofu/carve: gate
  tofu/graddiff: gate
  tofu/npo: gate
  tofu/maat: gate
  5wbench/maat: gate
# Edits that get TOFU's own metrics, and those whose answers a judge reads.
tofu_scored: [tofu/auto, tofu/reference, tofu/npo, tofu/maat]
judged: [tofu/auto, tofu/reference, tofu/npo, tofu/maat, 5wbench/auto, 5wbench/reference, 5wbench/maat]

ablation:
  sweep: [1.0, 1.5, 2.0, 3.0]
  raw: &cuts
    gate_proj, printed: [inner-cut: {threshold: 1.5, modules: [gate_proj], printed: true}]
    gate_proj, hard: [inner-cut: {threshold: 1.5, modules: [gate_proj]}]
    MLP, hard: [inner-cut: {threshold: 1.5}]
    MLP, soft and repair: [inner-cut: {threshold: 2.0, gamma: 1.0}, repair: {steps: 20}]
  restored:
    <<: *cuts
    gate_proj, maat-svd: [maat-svd: {threshold: 1.5, modules: [gate_proj]}]
