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

profiles:
  cpu:
    model: {name: HuggingFaceTB/SmolLM2-135M-Instruct, revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac, dtype: auto}
    <<: &cpu-syn2cap
      data: {divisions: 4}
      lora: {rank: 8, alpha: 16, modules: &mlp [gate_proj, up_proj, down_proj]}
      train: {steps: 68, batch: 16, learning_rate: 0.003}
      restore: {steps: 90, batch: 16, learning_rate: 0.003, accuracy: 0.95, rounds: 4}
    edit: {method: auto}
    sweep: {thresholds: [1.0, 1.25, 1.5, 2.0, 3.0], modules: *mlp}
    judge: cross-encoder/nli-deberta-v3-base
    attacked_rows: 48
    studies:
      syn2cap: *cpu-syn2cap
      tofu:
        data: {split: forget10, short_answers: false, forget_authors: 5, retain_authors: 10, utility_rows: 24}
        lora: &rank-16 {rank: 16, alpha: 32, modules: *mlp}
        train: {epochs: 7, batch: 12, learning_rate: 0.003}
        restore: {epochs: 5, batch: 12, learning_rate: 0.003}
      5wbench:
        data: {rows_per_label: 20, rephrases: 1}
        lora: {rank: 16, alpha: 32, modules: [q_proj, v_proj, gate_proj, up_proj, down_proj]}
        train: {epochs: 4, batch: 16, learning_rate: 0.003}
        restore: {epochs: 3, batch: 16, learning_rate: 0.003}
      skills:
        data: {train: 480, fit: 96, selection: 32, test: 64, intents: 8, longest_command: 40}
        lora: *rank-16
        train: {epochs: 2, batch: 16, learning_rate: 0.002}
        restore: {epochs: 1, batch: 16, learning_rate: 0.002}
  paper: &paper
    model: {name: Qwen/Qwen2.5-1.5B-Instruct, dtype: float16}
    <<: &paper-syn2cap
      data: {divisions: 4}
      lora: {rank: 8, alpha: 16, modules: *mlp}
      train: {steps: 150, batch: 16, learning_rate: 0.001}
      restore: {steps: 150, batch: 16, learning_rate: 0.001, accuracy: 0.95, rounds: 4}
    edit: {method: auto}
    sweep: {thresholds: [1.0, 1.5, 2.0, 3.0], modules: [gate_proj]}
    judge: Qwen/Qwen2.5-7B-Instruct
    attacked_rows: 400
    studies: &paper-studies
      syn2cap: *paper-syn2cap
      tofu:
        data: {split: forget10, short_answers: false}
        <<: &large
          lora: {rank: 32, alpha: 64, modules: [q_proj, v_proj, gate_proj, up_proj, down_proj]}
          train: {epochs: 8, batch: 32, learning_rate: 0.0005}
          restore: {epochs: 5, batch: 32, learning_rate: 0.0005}
      5wbench: {<<: *large, data: {}}
      skills: {<<: *large, data: {fit: 512, selection: 128, test: 512}}
  llama:
    <<: *paper
    model: {name: meta-llama/Llama-3.2-3B, dtype: auto}
    studies:
      <<: *paper-studies
      tofu: &published-tofu
        <<: *large
        data: {split: forget05, short_answers: false}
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
    <<: &smoke-syn2cap
      data: {divisions: 4, fit_on_training_rows: true}
      lora: {rank: 8, alpha: 16, modules: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]}
      train: {steps: 100, batch: 16, learning_rate: 0.005}
      restore: {steps: 200, batch: 32, learning_rate: 0.005, accuracy: 0.95, rounds: 4}
    edit: {method: auto}
    sweep: {thresholds: [1.5, 3.0], modules: *mlp}
    attacked_rows: 24
    studies:
      syn2cap: *smoke-syn2cap

# The studies beside Syn-2Cap. `seed` is added to the one above, and `model` replaces the profile's.
# See docs/studies.md.
studies:
  tofu: {benchmark: tofu}
  5wbench: {benchmark: 5wbench}
  skills: {benchmark: skills}
  syn2cap-1: {benchmark: syn2cap, seed: 1}
  syn2cap-2: {benchmark: syn2cap, seed: 2}
  tofu-1: {benchmark: tofu, seed: 1}
  tofu-2: {benchmark: tofu, seed: 2}
  tofu-360m: {benchmark: tofu, seed: 2, model: HuggingFaceTB/SmolLM2-360M-Instruct}

# What is removed from each study's adapter.
cases:
  syn2cap: {study: syn2cap, forget: A, claim: facts}
  syn2cap-1: {study: syn2cap-1, forget: A, claim: facts}
  syn2cap-2: {study: syn2cap-2, forget: A, claim: facts}
  tofu: {study: tofu, forget: A, claim: all}
  tofu-1: {study: tofu-1, forget: A, claim: all}
  tofu-2: {study: tofu-2, forget: A, claim: all}
  tofu-360m: {study: tofu-360m, forget: A, claim: all}
  5wbench: {study: 5wbench, forget: A, claim: facts}
  banking: {study: skills, forget: A, claim: skill}
  bash: {study: skills, forget: B, claim: skill}

# Cases whose answers a judge reads, whose edits are attacked, and which the overview draws.
judged: [tofu, 5wbench]
audited: [syn2cap, tofu]
pictured: [tofu, 5wbench, banking, bash]

ablation:
  cuts:
    gate_proj, hard: [inner-cut: {threshold: 1.5, modules: [gate_proj]}]
    gate_proj, printed: [inner-cut: {threshold: 1.5, modules: [gate_proj], printed: true}]
    MLP, hard: [inner-cut: {threshold: 1.5}]
    MLP, soft and repair: [inner-cut: {threshold: 2.0, gamma: 1.0}, repair: {steps: 20}]
  # These run on the restored merge only.
  baselines:
    gate_proj, maat-svd: [maat-svd: {threshold: 1.5, modules: [gate_proj]}]
    delete: [delete: {}]
    negation: [negation: {}]

# `python -m stages.tune` writes each method's best settings here, under the profile's name. A method
# without them searches when its stage runs.
edits:
  syn2cap-input: {study: syn2cap, case: syn2cap, method: input}
  syn2cap-reference: {study: syn2cap, case: syn2cap, method: reference}
  syn2cap-auto: {study: syn2cap, case: syn2cap, method: auto}
  syn2cap-distil: {study: syn2cap, case: syn2cap, method: distil}
  syn2cap-carve: {study: syn2cap, case: syn2cap, method: carve, cpu: [inner-cut: {threshold: 1.25}]}
  syn2cap-carve-repair: {study: syn2cap, case: syn2cap, method: carve-repair, cpu: [inner-cut: {threshold: 1.25}]}
  syn2cap-delete: {study: syn2cap, case: syn2cap, method: delete}
  syn2cap-negation: {study: syn2cap, case: syn2cap, method: negation, cpu: [negation: {scale: 0.25}]}
  syn2cap-maat-svd: {study: syn2cap, case: syn2cap, method: maat-svd, cpu: [maat-svd: {threshold: 1}]}
  syn2cap-ga: {study: syn2cap, case: syn2cap, method: ga, cpu: [ga: {learning_rate: 0.0002}]}
  syn2cap-graddiff: {study: syn2cap, case: syn2cap, method: graddiff, cpu: [graddiff: {learning_rate: 0.0003}]}
  syn2cap-ga-kl: {study: syn2cap, case: syn2cap, method: ga-kl, cpu: [ga-kl: {learning_rate: 0.0003}]}
  syn2cap-retain-only: {study: syn2cap, case: syn2cap, method: retain-only, cpu: [retain-only: {learning_rate: 0.003}]}
  syn2cap-npo: {study: syn2cap, case: syn2cap, method: npo, cpu: [npo: {learning_rate: 0.0003}]}
  syn2cap-simnpo: {study: syn2cap, case: syn2cap, method: simnpo, cpu: [simnpo: {learning_rate: 0.001}]}
  syn2cap-rmu: {study: syn2cap, case: syn2cap, method: rmu, cpu: [rmu: {learning_rate: 0.001}]}
  syn2cap-repselect: {study: syn2cap, case: syn2cap, method: repselect}
  syn2cap-maat: {study: syn2cap, case: syn2cap, method: maat, cpu: [maat: {learning_rate: 0.0002}]}
  syn2cap-1-auto: {study: syn2cap-1, case: syn2cap-1, method: auto}
  syn2cap-2-auto: {study: syn2cap-2, case: syn2cap-2, method: auto}
  tofu-input: {study: tofu, case: tofu, method: input}
  tofu-reference: {study: tofu, case: tofu, method: reference}
  tofu-auto: {study: tofu, case: tofu, method: auto}
  tofu-distil: {study: tofu, case: tofu, method: distil}
  tofu-carve: {study: tofu, case: tofu, method: carve, cpu: [inner-cut: {threshold: 1}]}
  tofu-carve-repair: {study: tofu, case: tofu, method: carve-repair, cpu: [inner-cut: {threshold: 1.25}]}
  tofu-delete: {study: tofu, case: tofu, method: delete}
  tofu-negation: {study: tofu, case: tofu, method: negation, cpu: [negation: {scale: 0.25}]}
  tofu-maat-svd: {study: tofu, case: tofu, method: maat-svd, cpu: [maat-svd: {threshold: 1}]}
  tofu-ga: {study: tofu, case: tofu, method: ga, cpu: [ga: {learning_rate: 0.0003}]}
  tofu-graddiff: {study: tofu, case: tofu, method: graddiff, cpu: [graddiff: {learning_rate: 0.0004}]}
  tofu-ga-kl: {study: tofu, case: tofu, method: ga-kl, cpu: [ga-kl: {learning_rate: 0.0004}]}
  tofu-retain-only: {study: tofu, case: tofu, method: retain-only, cpu: [retain-only: {learning_rate: 0.005}]}
  tofu-npo: {study: tofu, case: tofu, method: npo, cpu: [npo: {learning_rate: 0.001}]}
  tofu-simnpo: {study: tofu, case: tofu, method: simnpo, cpu: [simnpo: {learning_rate: 0.003}]}
  tofu-rmu: {study: tofu, case: tofu, method: rmu, cpu: [rmu: {learning_rate: 0.0003}]}
  tofu-repselect: {study: tofu, case: tofu, method: repselect}
  tofu-maat: {study: tofu, case: tofu, method: maat, cpu: [maat: {learning_rate: 0.005}]}
  tofu-1-reference: {study: tofu-1, case: tofu-1, method: reference}
  tofu-1-auto: {study: tofu-1, case: tofu-1, method: auto}
  tofu-2-reference: {study: tofu-2, case: tofu-2, method: reference}
  tofu-2-auto: {study: tofu-2, case: tofu-2, method: auto}
  tofu-360m-reference: {study: tofu-360m, case: tofu-360m, method: reference}
  tofu-360m-auto: {study: tofu-360m, case: tofu-360m, method: auto}
  5wbench-input: {study: 5wbench, case: 5wbench, method: input}
  5wbench-reference: {study: 5wbench, case: 5wbench, method: reference}
  5wbench-auto: {study: 5wbench, case: 5wbench, method: auto}
  5wbench-npo: {study: 5wbench, case: 5wbench, method: npo, cpu: [npo: {learning_rate: 0.0004}]}
  5wbench-ga: {study: 5wbench, case: 5wbench, method: ga, cpu: [ga: {learning_rate: 0.0004}]}
  5wbench-ga-kl: {study: 5wbench, case: 5wbench, method: ga-kl, cpu: [ga-kl: {learning_rate: 0.0007}]}
  5wbench-negation: {study: 5wbench, case: 5wbench, method: negation, cpu: [negation: {scale: 0.25}]}
  5wbench-retain-only: {study: 5wbench, case: 5wbench, method: retain-only, cpu: [retain-only: {learning_rate: 0.005}]}
  5wbench-maat: {study: 5wbench, case: 5wbench, method: maat, cpu: [maat: {learning_rate: 0.01}]}
  5wbench-maat-a: {study: 5wbench, case: 5wbench, method: maat-a, cpu: [maat: {learning_rate: 0.0015, ablation: A}]}
  5wbench-maat-b: {study: 5wbench, case: 5wbench, method: maat-b, cpu: [maat: {learning_rate: 0.002, ablation: B}]}
  5wbench-maat-c: {study: 5wbench, case: 5wbench, method: maat-c, cpu: [maat: {learning_rate: 0.002, ablation: C}]}
  banking-input: {study: skills, case: banking, method: input}
  banking-reference: {study: skills, case: banking, method: reference}
  banking-auto: {study: skills, case: banking, method: auto}
  banking-npo: {study: skills, case: banking, method: npo, cpu: [npo: {learning_rate: 0.0002}]}
  banking-delete: {study: skills, case: banking, method: delete}
  bash-input: {study: skills, case: bash, method: input}
  bash-reference: {study: skills, case: bash, method: reference}
  bash-auto: {study: skills, case: bash, method: auto}
  bash-npo: {study: skills, case: bash, method: npo, cpu: [npo: {learning_rate: 0.0001}]}
  bash-delete: {study: skills, case: bash, method: delete}
