# `params` is merged into the root's params.yaml. Of the result, only `cases` run, with ours and with `methods`.
parts:
  seed-1: &seed
    cases: [syn2cap, tofu, customers]
    methods: []
    params: {seed: 1, ablated: []}
  seed-2:
    <<: *seed
    params: {seed: 2, ablated: []}
  # The methods are not given some of the authors' facts, as happens in practice.
  tofu-full:
    cases: [tofu]
    methods: [reference]
    params:
      cases: {tofu: {claim: all}}
      profiles:
        cpu:
          studies:
            tofu:
              data: {short_answers: false, all_listed: false, forget_authors: 4, retain_authors: 6, utility_rows: 24}
              train: {steps: 80, batch: 12}
              restore: {steps: 90, batch: 12, accuracy: null, rounds: 1}
  banking:
    cases: [banking]
    methods: [reference, npo]
    params:
      studies: [skills]
      merged: [skills]
      cases: {banking: {study: skills, forget: A, claim: skill}}
      baselines:
        banking/reference: {case: banking, source: models/skills/B}
        banking/npo: {case: banking, source: src/carve/baselines/npo.py}
      relearned: {banking/npo: gate}
  bash:
    cases: [bash]
    methods: [reference, npo]
    params:
      studies: [skills]
      merged: [skills]
      cases: {bash: {study: skills, forget: B, claim: skill}}
      baselines:
        bash/reference: {case: bash, source: models/skills/A}
        bash/npo: {case: bash, source: src/carve/baselines/npo.py}
      relearned: {bash/npo: gate}
  # At the learning rate of the whole method.
  maat-ablations:
    cases: [5wbench]
    methods: [maat, maat-a, maat-b, maat-c]
    params:
      baselines:
        5wbench/maat-a: {<<: &maat {case: 5wbench, source: src/carve/baselines/maat.py}, cpu: [maat: {learning_rate: 0.002, ablation: A}]}
        5wbench/maat-b: {<<: *maat, cpu: [maat: {learning_rate: 0.002, ablation: B}]}
        5wbench/maat-c: {<<: *maat, cpu: [maat: {learning_rate: 0.002, ablation: C}]}
      judged: [5wbench/auto, 5wbench/maat, 5wbench/maat-a, 5wbench/maat-b, 5wbench/maat-c]
  audit:
    cases: [tofu]
    methods: [reference, npo]
    params:
      relearned: {tofu/auto: audit, tofu/reference: audit, tofu/npo: audit}
  smollm-360m:
    cases: [syn2cap]
    methods: [reference, carve]
    params:
      ablated: []
      profiles: {cpu: {model: {name: HuggingFaceTB/SmolLM2-360M-Instruct, revision: null}}}
  smollm-1700m:
    cases: [syn2cap]
    methods: [carve]
    params:
      ablated: []
      relearned: {syn2cap/auto: gate, syn2cap/carve: gate}
      profiles:
        cpu:
          model: {name: HuggingFaceTB/SmolLM2-1.7B-Instruct, revision: null}
          studies:
            syn2cap:
              data: {divisions: 1}
              train: {steps: 24, batch: 8}
              restore: {steps: 24, batch: 12}
