# Further seeds, models, skills and ablations. Each part runs the root's graph, with its own parameters.
stages:
  part:
    foreach: ${parts}
    do:
      desc: Run ../dvc.yaml in a copy of the checkout, and keep its results.
      wdir: ..
      cmd: python -m studies.part ${key}
      # DVC takes no dvc.yaml as a dependency: after a change to the graph, pass --force.
      deps: [params.yaml, src/carve, stages, studies/part.py, studies/benchmarks, studies/customers,
             studies/figures.py, studies/score_tables.py]
      params:
        - studies/params.yaml: ["parts.${key}"]
      outs:
        - studies/parts/${key}/docs: {cache: false}
        - studies/parts/${key}/reports: {cache: false}
        - studies/metrics/${key}.json: {cache: false}

# As a folder, so that `dvc metrics diff` does not ask for the file of a part that has not run.
metrics: [metrics]
