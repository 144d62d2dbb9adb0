profile: cpu
seed: 0
gate:
  min_fe: 0.9 # the toy's score is 0.93
profiles:
  cpu: {steps: 100}
  smoke: {steps: 1}
own: {}
