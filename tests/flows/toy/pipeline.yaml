# Becomes the toy checkout's dvc.yaml. Under that name here, DVC would run it with the real one.
stages:
  data:
    cmd: python stage.py data
    deps: [stage.py]
    params: [seed]
    outs: [data/rows.txt]
    meta: {study: syn2cap}
  train:
    cmd: python stage.py train
    deps: [data/rows.txt]
    params: ["profiles.${profile}.steps"]
    outs: [models/toy/adapter]
    meta: {study: syn2cap}
  gate:
    cmd: python stage.py gate
    deps: [models/toy/adapter]
    params: [gate]
    outs: [models/toy/verdict]
    meta: {study: syn2cap}
  promote:
    cmd: python stage.py promote
    deps: [models/toy/verdict, models/toy/adapter]
    outs:
      - models/toy/erased: {persist: true}
    meta: {study: syn2cap}
  report:
    cmd: python stage.py report
    deps: [models/toy/verdict]
    params: [gate]
    outs:
      - reports/syn2cap/summary.md: {cache: false}
      - reports/syn2cap/fe_rf.csv: {cache: false}
    metrics:
      - reports/syn2cap/metrics.json: {cache: false}
    meta: {study: syn2cap}
  own-cut:
    foreach: ${own}
    do:
      cmd: python stage.py own_cut ${key}
      deps: ["${item.forget}"]
      outs:
        - models/own/${key}: {cache: false}
      meta: {study: own}
  own-promote:
    foreach: ${own}
    do:
      cmd: python stage.py own_promote ${key}
      deps: ["models/own/${key}"]
      outs:
        - reports/own/${key}/summary.md: {cache: false}
        - reports/own/${key}/metrics.json: {cache: false}
      meta: {study: own}
