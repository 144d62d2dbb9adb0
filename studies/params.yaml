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
  5wbench:
    cases: [5wbench]
    methods: [reference, maat]
    params: &5wbench
      studies: [5wbench]
      merged: [5wbench]
      cases: {5wbench: {study: 5wbench, forget: A, claim: facts}}
      baselines:
        5wbench/reference: {case: 5wbench, source: models/5wbench/B}
        5wbench/maat: &maat {case: 5wbench, source: src/carve/baselines/maat.py}
        5wbench/maat-a: *maat
        5wbench/maat-b: *maat
        5wbench/maat-c: *maat
      relearned: {5wbench/reference: gate, 5wbench/maat: gate}
      judged: [5wbench/auto, 5wbench/reference, 5wbench/maat, 5wbench/maat-a, 5wbench/maat-b, 5wbench/maat-c]
  maat-ablations:
    cases: [5wbench]
    methods: [maat-a, maat-b, maat-c]
    params: *5wbench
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
