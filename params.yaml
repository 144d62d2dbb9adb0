profile: cpu
seed: 0

gate:
  min_fe: 0.9
  min_rf: 0.95
  max_leak: 0.1

# Your own adapters, each under a name. See docs/pipeline.md.
#   own:
#     support: {adapter: adapters/v3, forget: forget.csv, retain: retain.csv, out: adapters/v4}
own: {}

profiles:
  cpu:
    model: {name: HuggingFaceTB/SmolLM2-135M-Instruct, dtype: auto}
    data: {divisions: 4}
    lora: {rank: 8, alpha: 16, modules: [gate_proj, up_proj, down_proj]}
    train: {steps: 68, batch: 16, learning_rate: 0.003}
    restore: {steps: 90, batch: 16, learning_rate: 0.003, accuracy: 0.95, rounds: 4}
    edit: {method: auto}
    sweep: {thresholds: [1.0, 1.25, 1.5, 2.0, 3.0], modules: [gate_proj, up_proj, down_proj]}
  paper:
    model: {name: Qwen/Qwen2.5-1.5B-Instruct, dtype: float16}
    data: {divisions: 4}
    lora: {rank: 8, alpha: 16, modules: [gate_proj, up_proj, down_proj]}
    train: {steps: 150, batch: 16, learning_rate: 0.001}
    restore: {steps: 150, batch: 16, learning_rate: 0.001, accuracy: 0.95, rounds: 4}
    edit: {method: auto}
    sweep: {thresholds: [1.0, 1.5, 2.0, 3.0], modules: [gate_proj]}
  smoke:
    model: {name: tiny, dtype: float32}
    data: {divisions: 4, fit_on_training_rows: true}
    lora: {rank: 8, alpha: 16, modules: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]}
    train: {steps: 100, batch: 16, learning_rate: 0.005}
    restore: {steps: 200, batch: 32, learning_rate: 0.005, accuracy: 0.95, rounds: 4}
    edit: {method: auto}
    sweep: {thresholds: [1.5, 3.0], modules: [gate_proj, up_proj, down_proj]}
