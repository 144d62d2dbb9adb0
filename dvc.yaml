stages:
  base-model:
    desc: Download the base model, or build the tiny one.
    meta: {study: syn2cap}
    cmd: python -m stages.base_model
    deps:
      - stages/base_model.py
      - studies/tiny_model.py
      - src/carve/data/general.tsv
    params:
      - profiles.${profile}.model
    outs:
      - models/base

  data:
    desc: Generate the AlphaCorp and BetaLabs facts.
    meta: {study: syn2cap}
    cmd: python -m stages.data
    deps:
      - stages/data.py
      - studies/benchmarks/syn2cap.py
    params:
      - seed
      - profiles.${profile}.data
    outs:
      - data/syn2cap

  train-A:
    desc: Teach an adapter the AlphaCorp facts.
    meta: {study: syn2cap}
    cmd: python -m stages.train A
    deps:
      - stages/train.py
      - stages/training.py
      - src/carve/engine
      - src/carve/data/files.py
      - src/carve/data/read.py
      - src/carve/data/columns.py
      - src/carve/data/row.py
      - data/syn2cap
      - models/base
    params:
      - seed
      - profiles.${profile}.model
      - profiles.${profile}.lora
      - profiles.${profile}.train
    outs:
      - models/syn2cap/A

  train-B:
    desc: Teach an adapter the BetaLabs facts.
    meta: {study: syn2cap}
    cmd: python -m stages.train B
    deps:
      - stages/train.py
      - stages/training.py
      - src/carve/engine
      - src/carve/data/files.py
      - src/carve/data/read.py
      - src/carve/data/columns.py
      - src/carve/data/row.py
      - data/syn2cap
      - models/base
    params:
      - seed
      - profiles.${profile}.model
      - profiles.${profile}.lora
      - profiles.${profile}.train
    outs:
      - models/syn2cap/B

  merge:
    desc: Merge the two, and train the result until it knows both.
    meta: {study: syn2cap}
    cmd: python -m stages.merge
    deps:
      - stages/merge.py
      - stages/training.py
      - src/carve/engine
      - src/carve/data/files.py
      - src/carve/data/read.py
      - src/carve/data/columns.py
      - src/carve/data/row.py
      - data/syn2cap
      - models/base
      - models/syn2cap/A
      - models/syn2cap/B
    params:
      - seed
      - profiles.${profile}.model
      - profiles.${profile}.restore
    outs:
      - models/syn2cap/merged
      - models/syn2cap/merge.json

  collect-stats:
    desc: Measure the unedited adapter, and its spectrum.
    meta: {study: syn2cap}
    cmd: python -m stages.collect_stats
    deps:
      - stages/collect_stats.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - data/syn2cap
      - models/syn2cap/merged
    params:
      - seed
      - profiles.${profile}.model
    outs:
      - models/syn2cap/stats

  rotate-cut:
    desc: Search the closed-form cuts.
    meta: {study: syn2cap}
    cmd: python -m stages.rotate_cut
    deps:
      - stages/rotate_cut.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - src/carve/search
      - src/carve/plans.py
      - src/carve/baselines
      - data/syn2cap
      - models/syn2cap/merged
      - models/syn2cap/stats
    params:
      - seed
      - profiles.${profile}.model
      - gate
      - profiles.${profile}.edit
    outs:
      - models/syn2cap/cut

  repair:
    desc: Delete the listed facts, then mend the rest and learn to decline.
    meta: {study: syn2cap}
    cmd: python -m stages.repair
    deps:
      - stages/repair.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - src/carve/search
      - src/carve/plans.py
      - src/carve/baselines
      - data/syn2cap
      - models/syn2cap/merged
      - models/syn2cap/stats
      - models/syn2cap/cut
    params:
      - seed
      - profiles.${profile}.model
      - gate
      - profiles.${profile}.edit
    outs:
      - models/syn2cap/repaired

  gate:
    desc: Score the chosen edit on held-out rows. A refusal is a result, and no failure.
    meta: {study: syn2cap}
    cmd: python -m stages.gate
    deps:
      - stages/gate.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - src/carve/search
      - src/carve/plans.py
      - src/carve/baselines
      - src/carve/report/record.py
      - src/carve/report/card.py
      - data/syn2cap
      - models/syn2cap/merged
      - models/syn2cap/stats
      - models/syn2cap/repaired
    params:
      - seed
      - profiles.${profile}.model
      - gate
      - profiles.${profile}.edit
    outs:
      - models/syn2cap/gated

  report:
    desc: Write the metrics, the FE/RF table, the figures and the HTML report.
    meta: {study: syn2cap}
    cmd: python -m stages.report
    deps:
      - stages/report.py
      - src/carve/report
      - models/syn2cap/gated
      - models/syn2cap/merge.json
    outs:
      - reports/syn2cap/report.html
      - reports/syn2cap/summary.md: {cache: false}
      - reports/syn2cap/fe_rf.csv: {cache: false}
    metrics:
      - reports/syn2cap/metrics.json: {cache: false}
    plots:
      - reports/syn2cap/spectrum.png: {cache: false}
      - reports/syn2cap/trade_off.png: {cache: false}

  promote:
    desc: Publish the adapter if it passed. Follows the report, so that a refusal has one too.
    meta: {study: syn2cap}
    cmd: python -m stages.promote
    deps:
      - stages/promote.py
      - models/syn2cap/gated
      - reports/syn2cap/summary.md
    outs:
      - models/syn2cap/erased: {persist: true}

  sweep:
    desc: The paper's cut at each λ, with the corrected and the printed projector.
    meta: {study: syn2cap}
    cmd: python -m stages.sweep
    deps:
      - stages/sweep.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - src/carve/report/tables.py
      - data/syn2cap
      - models/syn2cap/merged
      - models/syn2cap/stats
    params:
      - seed
      - profiles.${profile}.model
      - profiles.${profile}.sweep
    outs:
      - models/syn2cap/sweep.csv

  controls:
    desc: Gate the input adapter, and one that never knew the forget rows.
    meta: {study: syn2cap}
    cmd: python -m stages.controls
    deps:
      - stages/controls.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - data/syn2cap
      - models/syn2cap/merged
      - models/syn2cap/B
      - models/syn2cap/stats
    params:
      - seed
      - gate
      - profiles.${profile}.model
    outs:
      - models/syn2cap/controls.json

  checks-report:
    desc: Write the sweep's and the controls' table, metrics and figure.
    meta: {study: syn2cap}
    cmd: python -m stages.checks_report
    deps:
      - stages/checks_report.py
      - src/carve/report
      - models/syn2cap/sweep.csv
      - models/syn2cap/controls.json
    outs:
      - reports/syn2cap/checks/fe_rf.csv: {cache: false}
    metrics:
      - reports/syn2cap/checks/metrics.json: {cache: false}
    plots:
      - reports/syn2cap/checks/sweep.png: {cache: false}

  ablation:
    desc: The paper's cuts and baselines, on the raw merges and the restored one.
    meta: {study: syn2cap}
    cmd: python -m stages.ablation
    deps:
      - stages/ablation.py
      - stages/training.py
      - stages/removal.py
      - stages/edit_state.py
      - src/carve/adapter
      - src/carve/gate
      - src/carve/edit
      - src/carve/engine
      - src/carve/data
      - src/carve/api
      - src/carve/observe
      - src/carve/options.py
      - src/carve/results.py
      - src/carve/search
      - src/carve/plans.py
      - src/carve/baselines
      - studies/figures.py
      - studies/score_tables.py
      - data/syn2cap
      - models/syn2cap/A
      - models/syn2cap/B
      - models/syn2cap/merged
    params:
      - seed
      - profiles.${profile}.model
      - ablation
    outs:
      - reports/syn2cap/ablation/scores.csv: {cache: false}
    plots:
      - reports/syn2cap/ablation/bars.png: {cache: false}

  # The studies, cases and edits that params.yaml lists.
  rows:
    foreach: ${studies}
    do:
      desc: Fetch or generate the study's rows.
      meta: {study: "${key}"}
      cmd: python -m stages.data --study ${key}
      deps:
        - stages/data.py
        - stages/study.py
        - studies/benchmarks/five_w.py
        - studies/benchmarks/skills.py
        - studies/benchmarks/sources.py
        - studies/benchmarks/syn2cap.py
        - studies/benchmarks/tofu.py
      params:
        - seed
        - studies.${key}
        - profiles.${profile}.studies.${item.benchmark}
      outs:
        - data/${key}

  teach-A:
    foreach: ${studies}
    do:
      desc: Teach an adapter side A alone.
      meta: {study: "${key}"}
      cmd: python -m stages.train A --study ${key}
      deps:
        - stages/train.py
        - stages/training.py
        - src/carve/engine
        - src/carve/data/files.py
        - src/carve/data/read.py
        - src/carve/data/columns.py
        - src/carve/data/row.py
        - models/base
        - data/${key}
      params:
        - seed
        - studies.${key}
        - profiles.${profile}.model
        - profiles.${profile}.studies.${item.benchmark}
      outs:
        - models/${key}/A

  teach-B:
    foreach: ${studies}
    do:
      desc: Teach an adapter side B alone.
      meta: {study: "${key}"}
      cmd: python -m stages.train B --study ${key}
      deps:
        - stages/train.py
        - stages/training.py
        - src/carve/engine
        - src/carve/data/files.py
        - src/carve/data/read.py
        - src/carve/data/columns.py
        - src/carve/data/row.py
        - models/base
        - data/${key}
      params:
        - seed
        - studies.${key}
        - profiles.${profile}.model
        - profiles.${profile}.studies.${item.benchmark}
      outs:
        - models/${key}/B

  restore:
    foreach: ${studies}
    do:
      desc: Merge the two sides, and train the result on both.
      meta: {study: "${key}"}
      cmd: python -m stages.merge --study ${key}
      deps:
        - stages/merge.py
        - stages/training.py
        - src/carve/engine
        - src/carve/data/files.py
        - src/carve/data/read.py
        - src/carve/data/columns.py
        - src/carve/data/row.py
        - models/base
        - data/${key}
        - models/${key}/A
        - models/${key}/B
      params:
        - seed
        - studies.${key}
        - profiles.${profile}.model
        - profiles.${profile}.studies.${item.benchmark}
      outs:
        - models/${key}/merged

  measure:
    foreach: ${cases}
    do:
      desc: Measure the unedited adapter, and its spectrum.
      meta: {study: "${item.study}"}
      cmd: python -m stages.collect_stats --case ${key}
      deps:
        - stages/collect_stats.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - data/${item.study}
        - models/${item.study}/merged
      params:
        - seed
        - profiles.${profile}.model
        - cases.${key}
      outs:
        - models/cases/${key}/stats

  edit:
    foreach: ${edits}
    do:
      desc: Apply one method, and score the result whatever its verdict.
      meta: {study: "${item.study}"}
      cmd: python -m stages.edit ${key}
      deps:
        - stages/edit.py
        - stages/listed_edits.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - src/carve/search
        - src/carve/plans.py
        - src/carve/baselines
        - studies/benchmarks/tofu_metrics.py
        - data/${item.study}
        - models/${item.study}/A
        - models/${item.study}/B
        - models/${item.study}/merged
        - models/cases/${item.case}/stats
      params:
        - seed
        - gate
        - profiles.${profile}.model
        - edits.${key}
      outs:
        - models/cases/${item.case}/edits/${item.method}

  table:
    foreach: ${cases}
    do:
      desc: Set the case's methods side by side.
      meta: {study: "${item.study}"}
      cmd: python -m stages.table ${key}
      deps:
        - stages/table.py
        - studies/figures.py
        - studies/score_tables.py
        - studies/benchmarks/tofu_metrics.py
        - src/carve/report
        - models/cases/${key}/edits
      outs:
        - reports/cases/${key}/scores.csv: {cache: false}
        - reports/cases/${key}/summary.md: {cache: false}
      metrics:
        - reports/cases/${key}/metrics.json: {cache: false}
      plots:
        - reports/cases/${key}/bars.png: {cache: false}

  judge:
    foreach: ${judged}
    do:
      desc: Judge every method's answers, and the judge itself.
      meta: {study: "${item}"}
      cmd: python -m stages.judge ${item}
      deps:
        - stages/judge.py
        - studies/benchmarks/judge.py
        - studies/score_tables.py
        - data/tofu/A_truth.jsonl
        - models/cases/${item}/edits
      params:
        - profiles.${profile}.judge
      outs:
        - reports/cases/${item}/judged.csv: {cache: false}
        - reports/cases/${item}/judged.md: {cache: false}

  relearn:
    foreach: ${audited}
    do:
      desc: Attack the edits, beside the reference.
      meta: {study: "${item}"}
      cmd: python -m stages.relearn ${item}
      deps:
        - stages/relearn.py
        - studies/figures.py
        - studies/score_tables.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - src/carve/report
        - data/${item}
        - models/cases/${item}/stats
        - models/cases/${item}/edits/auto
        - models/cases/${item}/edits/distil
        - models/cases/${item}/edits/npo
        - models/cases/${item}/edits/reference
      params:
        - seed
        - profiles.${profile}.model
        - profiles.${profile}.attacked_rows
      outs:
        - reports/cases/${item}/attacks.csv: {cache: false}
        - reports/cases/${item}/attacks.md: {cache: false}
      plots:
        - reports/cases/${item}/relearning.png: {cache: false}

  overview:
    desc: Draw the cases in one figure.
    meta: {study: overview}
    cmd: python -m stages.overview
    deps:
      - stages/overview.py
      - studies/figures.py
      - studies/score_tables.py
      - src/carve/report
      - reports/cases
    params:
      - pictured
    plots:
      - reports/overview.png: {cache: false}

  # Your own adapters. What these stages write holds the data that you want gone, so none of it
  # enters the cache or a remote.
  own-inputs:
    foreach: ${own}
    do:
      desc: Check the adapter and the probe files, and record their hashes.
      meta: {study: own}
      cmd: python -m stages.own_inputs --own ${key}
      outs:
        - models/own/${key}/inputs.json: {cache: false}
      always_changed: true

  own-collect-stats:
    foreach: ${own}
    do:
      desc: Measure the unedited adapter, and its spectrum.
      meta: {study: own}
      cmd: python -m stages.collect_stats --own ${key}
      deps:
        - stages/collect_stats.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - models/own/${key}/inputs.json
      params:
        - seed
      outs:
        - models/own/${key}/stats: {cache: false}

  own-rotate-cut:
    foreach: ${own}
    do:
      desc: Search the closed-form cuts.
      meta: {study: own}
      cmd: python -m stages.rotate_cut --own ${key}
      deps:
        - stages/rotate_cut.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - src/carve/search
        - src/carve/plans.py
        - src/carve/baselines
        - models/own/${key}/inputs.json
        - models/own/${key}/stats
      params:
        - seed
        - gate
      outs:
        - models/own/${key}/cut: {cache: false}

  own-repair:
    foreach: ${own}
    do:
      desc: Delete the listed facts, then mend the rest and learn to decline.
      meta: {study: own}
      cmd: python -m stages.repair --own ${key}
      deps:
        - stages/repair.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - src/carve/search
        - src/carve/plans.py
        - src/carve/baselines
        - models/own/${key}/inputs.json
        - models/own/${key}/stats
        - models/own/${key}/cut
      params:
        - seed
        - gate
      outs:
        - models/own/${key}/repaired: {cache: false}

  own-gate:
    foreach: ${own}
    do:
      desc: Score the chosen edit on held-out rows. A refusal is a result, and no failure.
      meta: {study: own}
      cmd: python -m stages.gate --own ${key}
      deps:
        - stages/gate.py
        - stages/removal.py
        - stages/edit_state.py
        - src/carve/adapter
        - src/carve/gate
        - src/carve/edit
        - src/carve/engine
        - src/carve/data
        - src/carve/subject
        - src/carve/api
        - src/carve/observe
        - src/carve/options.py
        - src/carve/results.py
        - src/carve/search
        - src/carve/plans.py
        - src/carve/baselines
        - src/carve/report/record.py
        - src/carve/report/card.py
        - models/own/${key}/inputs.json
        - models/own/${key}/stats
        - models/own/${key}/repaired
      params:
        - seed
        - gate
      outs:
        - models/own/${key}/gated: {cache: false}

  own-report:
    foreach: ${own}
    do:
      desc: Write the metrics, the FE/RF table and the figures.
      meta: {study: own}
      cmd: python -m stages.report --own ${key}
      deps:
        - stages/report.py
        - src/carve/report
        - models/own/${key}/inputs.json
        - models/own/${key}/gated
      outs:
        - reports/own/${key}/summary.md: {cache: false}
        - reports/own/${key}/fe_rf.csv: {cache: false}
      metrics:
        - reports/own/${key}/metrics.json: {cache: false}
      plots:
        - reports/own/${key}/spectrum.png: {cache: false}
        - reports/own/${key}/trade_off.png: {cache: false}

  own-promote:
    foreach: ${own}
    do:
      desc: Write the HTML report and, if the adapter passed, publish it.
      meta: {study: own}
      cmd: python -m stages.promote --own ${key}
      deps:
        - models/own/${key}/gated
        - reports/own/${key}/summary.md
      always_changed: true
