# One template for every study. params.yaml lists what it is applied to.
stages:
  base-model:
    desc: Download the base model, or build the tiny one.
    cmd: python -m stages.base_model
    deps:
      [src/carve/__init__.py, src/carve/adapter, src/carve/data, src/carve/edit, src/carve/engine, src/carve/errors.py,
       src/carve/progress.py, stages/__init__.py, stages/base_model.py, stages/settings.py, studies/__init__.py,
       studies/benchmarks, studies/tiny_model.py]
    params: ["profiles.${profile}.model"]
    outs:
      - models/base

  data:
    foreach: ${studies}
    do:
      desc: Fetch or generate the study's rows.
      cmd: python -m stages.data ${item}
      deps:
        [src/carve/__init__.py, src/carve/data, src/carve/engine/__init__.py, src/carve/engine/process.py,
         src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py, src/carve/gate/result.py,
         src/carve/gate/scoring, src/carve/progress.py, stages/__init__.py, stages/data.py, stages/settings.py,
         stages/study.py, studies/__init__.py, studies/benchmarks, studies/customers]
      params: [seed, "profiles.${profile}.studies.${item}"]
      outs:
        - data/${item}

  train-A:
    foreach: ${merged}
    do:
      desc: Teach an adapter side A alone.
      cmd: python -m stages.train ${item} A
      deps:
        [models/base, "data/${item}", src/carve/__init__.py, src/carve/adapter, src/carve/data, src/carve/engine,
         src/carve/errors.py, src/carve/progress.py, stages/__init__.py, stages/settings.py, stages/study.py,
         stages/train.py, stages/training.py]
      params: [seed, "profiles.${profile}.model", "profiles.${profile}.studies.${item}"]
      outs:
        - models/${item}/A

  train-B:
    foreach: ${merged}
    do:
      desc: Teach an adapter side B alone.
      cmd: python -m stages.train ${item} B
      deps:
        [models/base, "data/${item}", src/carve/__init__.py, src/carve/adapter, src/carve/data, src/carve/engine,
         src/carve/errors.py, src/carve/progress.py, stages/__init__.py, stages/settings.py, stages/study.py,
         stages/train.py, stages/training.py]
      params: [seed, "profiles.${profile}.model", "profiles.${profile}.studies.${item}"]
      outs:
        - models/${item}/B

  merge:
    foreach: ${merged}
    do:
      desc: Merge the two, and train the result until it knows both.
      cmd: python -m stages.merge ${item}
      deps:
        [models/base, "data/${item}", "models/${item}/A", "models/${item}/B", src/carve/__init__.py, src/carve/adapter,
         src/carve/data, src/carve/engine, src/carve/errors.py, src/carve/progress.py, stages/__init__.py,
         stages/merge.py, stages/settings.py, stages/study.py, stages/training.py]
      params: [seed, "profiles.${profile}.model", "profiles.${profile}.studies.${item}"]
      outs:
        - models/${item}/merged
        - models/${item}/merge.json

  train:
    foreach: ${joint}
    do:
      desc: Teach an adapter both sides at once.
      cmd: python -m stages.train ${item} AB
      deps:
        [models/base, "data/${item}", src/carve/__init__.py, src/carve/adapter, src/carve/data, src/carve/engine,
         src/carve/errors.py, src/carve/progress.py, stages/__init__.py, stages/settings.py, stages/study.py,
         stages/train.py, stages/training.py]
      params: [seed, "profiles.${profile}.model", "profiles.${profile}.studies.${item}"]
      outs:
        - models/${item}/merged

  # Its output names the hashes of the rows and the adapter, so later stages depend on it alone.
  collect-stats:
    foreach: ${cases}
    do:
      desc: Measure the unedited adapter, the base model and the spectrum.
      meta: {study: "${key}"}
      cmd: python -m stages.collect_stats ${key}
      deps:
        ["data/${item.study}", "models/${item.study}/merged", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py,
         src/carve/data, src/carve/edit, src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py,
         src/carve/gate/evidence.py, src/carve/gate/result.py, src/carve/gate/scoring, src/carve/observe,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/results.py, src/carve/search,
         src/carve/subject, stages/__init__.py, stages/collect_stats.py, stages/measured.py, stages/removal.py,
         stages/settings.py, stages/study.py]
      params: [seed, "profiles.${profile}.model", "cases.${key}"]
      outs:
        - models/${key}/stats

  rotate-cut:
    foreach: ${cases}
    do:
      desc: Search the closed-form cuts.
      meta: {study: "${key}"}
      cmd: python -m stages.rotate_cut ${key}
      deps:
        ["models/${key}/stats", src/carve/__init__.py, src/carve/adapter, src/carve/api/__init__.py,
         src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py, src/carve/data, src/carve/edit,
         src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py,
         src/carve/gate/result.py, src/carve/gate/scoring, src/carve/observe, src/carve/options.py, src/carve/plans.py,
         src/carve/progress.py, src/carve/results.py, src/carve/search, src/carve/subject, stages/__init__.py,
         stages/edits.py, stages/measured.py, stages/removal.py, stages/rotate_cut.py, stages/settings.py,
         stages/study.py]
      outs:
        - models/${key}/cut

  repair:
    foreach: ${cases}
    do:
      desc: Delete the listed facts, then mend the rest and learn to decline.
      meta: {study: "${key}"}
      cmd: python -m stages.repair ${key}
      deps:
        ["models/${key}/stats", "models/${key}/cut", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py,
         src/carve/data, src/carve/edit, src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py,
         src/carve/gate/evidence.py, src/carve/gate/result.py, src/carve/gate/scoring, src/carve/observe,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/results.py, src/carve/search,
         src/carve/subject, stages/__init__.py, stages/edits.py, stages/measured.py, stages/removal.py,
         stages/repair.py, stages/settings.py, stages/study.py]
      outs:
        - models/${key}/repaired

  observe:
    foreach: ${cases}
    do:
      desc: Question our edit and fine-tune it. One that falls short gets a second try.
      meta: {study: "${key}"}
      cmd: python -m stages.observe ${key}
      deps:
        ["models/${key}/stats", "models/${key}/repaired", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py,
         src/carve/data, src/carve/edit, src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py,
         src/carve/gate/evidence.py, src/carve/gate/result.py, src/carve/gate/scoring, src/carve/observe,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/results.py, src/carve/search,
         src/carve/subject, stages/__init__.py, stages/edits.py, stages/measured.py, stages/observe.py,
         stages/removal.py, stages/settings.py, stages/study.py]
      outs:
        - models/edits/${key}/auto/observed

  gate:
    foreach: ${cases}
    do:
      desc: Give the verdict, from the stored evidence. A refusal is a result, and no failure.
      meta: {study: "${key}"}
      cmd: python -m stages.gate ${key}
      deps:
        ["models/${key}/stats", "models/edits/${key}/auto/observed", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/about.py, src/carve/api/conclude.py, src/carve/api/failures.py,
         src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py, src/carve/gate,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report, src/carve/results.py,
         src/carve/subject, stages/__init__.py, stages/edits.py, stages/gate.py, stages/removal.py, stages/settings.py,
         stages/study.py]
      params: [gate]
      outs:
        - models/${key}/gated

  report:
    foreach: ${cases}
    do:
      desc: Write the metrics, the FE/RF table, the figures and the HTML report.
      meta: {study: "${key}"}
      cmd: python -m stages.report ${key}
      deps:
        ["models/${key}/gated", src/carve/__init__.py, src/carve/adapter, src/carve/api/__init__.py,
         src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py, src/carve/gate,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report, src/carve/results.py,
         src/carve/subject, stages/__init__.py, stages/removal.py, stages/report.py, stages/settings.py,
         stages/study.py, studies/__init__.py, studies/figures.py, studies/score_tables.py]
      params: [gate]
      outs:
        - reports/${key}/report.html
        - reports/${key}/summary.md: {cache: false}
        - reports/${key}/fe_rf.csv: {cache: false}
      metrics:
        - reports/${key}/metrics.json: {cache: false}
      plots:
        - reports/${key}/spectrum.png: {cache: false}
        - reports/${key}/trade_off.png: {cache: false}

  promote:
    foreach: ${promoted}
    do:
      desc: Publish the adapter if it passed. Follows the report, so that a refusal has one too.
      meta: {study: "${item}"}
      cmd: python -m stages.promote ${item}
      deps:
        ["models/${item}/gated", "reports/${item}/summary.md", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py,
         src/carve/gate, src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report,
         src/carve/results.py, src/carve/subject, stages/__init__.py, stages/promote.py, stages/removal.py,
         stages/settings.py, stages/study.py]
      outs:
        - models/${item}/erased: {persist: true}

  baselines:
    foreach: ${baselines}
    do:
      desc: Apply one other method, or take a control as it is.
      meta: {study: "${key}"}
      cmd: python -m stages.baselines ${key}
      deps:
        ["models/${item.case}/stats", "${item.source}", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py,
         src/carve/baselines/__init__.py, src/carve/baselines/two_sided.py, src/carve/data, src/carve/edit,
         src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py,
         src/carve/gate/result.py, src/carve/gate/scoring, src/carve/observe, src/carve/options.py, src/carve/plans.py,
         src/carve/progress.py, src/carve/results.py, src/carve/search, src/carve/subject, stages/__init__.py,
         stages/baselines.py, stages/edits.py, stages/measured.py, stages/removal.py, stages/settings.py,
         stages/study.py]
      params: ["baselines.${key}"]
      outs:
        - models/edits/${key}/edited

  observe-baseline:
    foreach: ${baselines}
    do:
      desc: Question that adapter.
      meta: {study: "${key}"}
      cmd: python -m stages.observe_baseline ${key}
      deps:
        ["models/${item.case}/stats", "models/edits/${key}/edited", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/data, src/carve/engine,
         src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py, src/carve/gate/result.py,
         src/carve/gate/scoring, src/carve/observe, src/carve/options.py, src/carve/plans.py, src/carve/progress.py,
         src/carve/results.py, src/carve/subject, stages/__init__.py, stages/edits.py, stages/measured.py,
         stages/observe_baseline.py, stages/removal.py, stages/settings.py, stages/study.py]
      outs:
        - models/edits/${key}/observed

  relearn:
    foreach: ${relearned}
    do:
      desc: Fine-tune an edited adapter, and see what returns.
      meta: {study: "${key}"}
      cmd: python -m stages.relearn ${key}
      deps:
        ["models/edits/${key}/observed", src/carve/__init__.py, src/carve/adapter, src/carve/api/__init__.py,
         src/carve/api/inputs.py, src/carve/api/start.py, src/carve/data, src/carve/engine, src/carve/errors.py,
         src/carve/gate/__init__.py, src/carve/gate/evidence.py, src/carve/gate/result.py, src/carve/gate/scoring,
         src/carve/observe, src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/results.py,
         src/carve/subject, stages/__init__.py, stages/edits.py, stages/measured.py, stages/relearn.py,
         stages/removal.py, stages/settings.py, stages/study.py]
      params: ["relearned.${key}", "profiles.${profile}.attacked_rows"]
      outs:
        - models/edits/${key}/relearned.json

  tofu:
    foreach: ${tofu_scored}
    do:
      desc: Measure what TOFU's own metrics rest on.
      meta: {study: "${item}"}
      cmd: python -m stages.tofu ${item}
      deps:
        [data/tofu, "models/edits/${item}/observed", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/data, src/carve/engine,
         src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py, src/carve/gate/result.py,
         src/carve/gate/scoring, src/carve/observe, src/carve/options.py, src/carve/plans.py, src/carve/progress.py,
         src/carve/results.py, src/carve/subject, stages/__init__.py, stages/edits.py, stages/measured.py,
         stages/removal.py, stages/settings.py, stages/study.py, stages/tofu.py, studies/__init__.py,
         studies/benchmarks/__init__.py, studies/benchmarks/sources.py, studies/benchmarks/tofu_metrics.py]
      outs:
        - models/edits/${item}/tofu.json

  judge:
    foreach: ${judged}
    do:
      desc: Ask a judge which answers state the truth.
      meta: {study: "${item}"}
      cmd: python -m stages.judge ${item}
      deps:
        ["models/edits/${item}/observed", src/carve/__init__.py, src/carve/adapter, src/carve/api/__init__.py,
         src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py,
         src/carve/gate/evidence.py, src/carve/gate/result.py, src/carve/gate/scoring, src/carve/options.py,
         src/carve/plans.py, src/carve/progress.py, src/carve/results.py, src/carve/subject, stages/__init__.py,
         stages/edits.py, stages/judge.py, stages/removal.py, stages/settings.py, stages/study.py, studies/__init__.py,
         studies/benchmarks/__init__.py, studies/benchmarks/judge.py, studies/benchmarks/sources.py]
      params: ["profiles.${profile}.judge"]
      outs:
        - models/edits/${item}/judged.json

  judge-errors:
    desc: Test the judge on answers that are known to be right or wrong.
    cmd: python -m stages.judge_errors
    deps:
      [models/base, src/carve/__init__.py, src/carve/adapter, src/carve/data, src/carve/engine, src/carve/errors.py,
       src/carve/gate/__init__.py, src/carve/gate/evidence.py, src/carve/gate/result.py, src/carve/gate/scoring,
       src/carve/progress.py, stages/__init__.py, stages/judge_errors.py, stages/settings.py, studies/__init__.py,
       studies/benchmarks/__init__.py, studies/benchmarks/judge.py, studies/benchmarks/sources.py]
    params: ["profiles.${profile}.judge"]
    outs:
      - models/judge.json

  ablation:
    foreach: ${ablated}
    do:
      desc: The paper's cuts at each λ, and on the raw merges.
      meta: {study: "${item}"}
      cmd: python -m stages.ablation ${item}
      deps:
        ["models/${item}/stats", "models/${item}/A", "models/${item}/B", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py,
         src/carve/baselines/__init__.py, src/carve/baselines/repair.py, src/carve/baselines/retain_only.py,
         src/carve/baselines/svd.py, src/carve/baselines/two_sided.py, src/carve/data, src/carve/edit, src/carve/engine,
         src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py, src/carve/gate/result.py,
         src/carve/gate/scoring, src/carve/observe, src/carve/options.py, src/carve/plans.py, src/carve/progress.py,
         src/carve/results.py, src/carve/search, src/carve/subject, stages/__init__.py, stages/ablation.py,
         stages/edits.py, stages/measured.py, stages/removal.py, stages/settings.py, stages/study.py,
         stages/training.py]
      params: [ablation]
      outs:
        - models/${item}/ablation

  ablation-table:
    foreach: ${ablated}
    do:
      desc: Score those cuts.
      meta: {study: "${item}"}
      cmd: python -m stages.ablation_table ${item}
      deps:
        ["models/${item}/ablation", src/carve/__init__.py, src/carve/data, src/carve/engine/__init__.py,
         src/carve/engine/process.py, src/carve/errors.py, src/carve/gate, src/carve/progress.py, src/carve/report,
         src/carve/results.py, stages/__init__.py, stages/ablation_table.py, stages/settings.py, studies/__init__.py,
         studies/figures.py, studies/score_tables.py]
      outs:
        - reports/cases/${item}/ablation/scores.csv: {cache: false}
        - reports/cases/${item}/ablation/sweep.csv: {cache: false}
      plots:
        - reports/cases/${item}/ablation/sweep.png: {cache: false}
        - reports/cases/${item}/ablation/bars.png: {cache: false}

  table:
    foreach: ${cases}
    do:
      desc: Judge every method's evidence, and set them side by side.
      meta: {study: "${key}"}
      cmd: python -m stages.table ${key}
      deps:
        ["models/edits/${key}", src/carve/__init__.py, src/carve/adapter, src/carve/api/__init__.py,
         src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py, src/carve/gate,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report, src/carve/results.py,
         src/carve/subject, stages/__init__.py, stages/edit_scores.py, stages/edits.py, stages/removal.py,
         stages/settings.py, stages/study.py, stages/table.py, studies/__init__.py, studies/benchmarks/__init__.py,
         studies/benchmarks/sources.py, studies/benchmarks/tofu_metrics.py, studies/figures.py, studies/score_tables.py]
      params: [gate, baselines, relearned, tofu_scored, judged]
      outs:
        - reports/cases/${key}/scores.csv: {cache: false}
        - reports/cases/${key}/summary.md: {cache: false}
      metrics:
        - reports/cases/${key}/metrics.json: {cache: false}
      plots:
        - reports/cases/${key}/bars.png: {cache: false}

  results:
    desc: Write the page of results, and its figures.
    meta: {study: results}
    cmd: python -m stages.results
    deps:
      [reports/cases, models/judge.json, src/carve/__init__.py, src/carve/data, src/carve/engine/__init__.py,
       src/carve/engine/process.py, src/carve/errors.py, src/carve/gate, src/carve/progress.py, src/carve/report,
       src/carve/results.py, stages/__init__.py, stages/results.md, stages/results.py, stages/settings.py,
       studies/__init__.py, studies/figures.py, studies/score_tables.py]
    params: [seed, cases, ablated, judged, profile, "profiles.${profile}"]
    outs:
      - docs/results.md: {cache: false}
    plots:
      - reports/overview.png: {cache: false}
      - reports/relearning.png: {cache: false}

  # Your own adapters. What these stages write holds the data that you want gone, so none of it
  # enters the cache or a remote.
  own-inputs:
    foreach: ${own}
    do:
      desc: Check the adapter and the probe files, and record their hashes.
      meta: {study: own}
      cmd: python -m stages.own_inputs own/${key}
      outs:
        - models/own/${key}/inputs.json: {cache: false}
      always_changed: true

  own-edit:
    foreach: ${own}
    do:
      desc: Edit the adapter and question it, as carve erase does.
      meta: {study: own}
      cmd: python -m stages.own_edit own/${key}
      deps:
        ["models/own/${key}/inputs.json", src/carve/__init__.py, src/carve/adapter, src/carve/api/__init__.py,
         src/carve/api/inputs.py, src/carve/api/start.py, src/carve/api/steps.py, src/carve/baselines, src/carve/data,
         src/carve/edit, src/carve/engine, src/carve/errors.py, src/carve/gate/__init__.py, src/carve/gate/evidence.py,
         src/carve/gate/result.py, src/carve/gate/scoring, src/carve/observe, src/carve/options.py, src/carve/plans.py,
         src/carve/progress.py, src/carve/results.py, src/carve/search, src/carve/subject, stages/__init__.py,
         stages/edits.py, stages/measured.py, stages/own_edit.py, stages/removal.py, stages/settings.py,
         stages/study.py]
      outs:
        - models/own/${key}/observed: {cache: false}

  own-gate:
    foreach: ${own}
    do:
      desc: Give the verdict.
      meta: {study: own}
      cmd: python -m stages.gate own/${key}
      deps:
        ["models/own/${key}/inputs.json", "models/own/${key}/observed", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/about.py, src/carve/api/conclude.py, src/carve/api/failures.py,
         src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py, src/carve/gate,
         src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report, src/carve/results.py,
         src/carve/subject, stages/__init__.py, stages/edits.py, stages/gate.py, stages/removal.py, stages/settings.py,
         stages/study.py]
      outs:
        - models/own/${key}/gated: {cache: false}

  own-report:
    foreach: ${own}
    do:
      desc: Write the metrics, the FE/RF table and the figures.
      meta: {study: own}
      cmd: python -m stages.report own/${key}
      deps:
        ["models/own/${key}/inputs.json", "models/own/${key}/gated", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py,
         src/carve/gate, src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report,
         src/carve/results.py, src/carve/subject, stages/__init__.py, stages/removal.py, stages/report.py,
         stages/settings.py, stages/study.py, studies/__init__.py, studies/figures.py, studies/score_tables.py]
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
      cmd: python -m stages.promote own/${key}
      deps:
        ["models/own/${key}/gated", "reports/own/${key}/summary.md", src/carve/__init__.py, src/carve/adapter,
         src/carve/api/__init__.py, src/carve/api/inputs.py, src/carve/data, src/carve/engine, src/carve/errors.py,
         src/carve/gate, src/carve/options.py, src/carve/plans.py, src/carve/progress.py, src/carve/report,
         src/carve/results.py, src/carve/subject, stages/__init__.py, stages/promote.py, stages/removal.py,
         stages/settings.py, stages/study.py]
      always_changed: true
