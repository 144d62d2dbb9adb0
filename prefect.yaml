# `make serve` applies this file. The stages themselves are declared in dvc.yaml.
name: carve

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $CARVE_CHECKOUT }}" # each worker sets this to its own checkout

deployments:
  - name: run
    description: Run a study of dvc.yaml. Choose Custom run to set the profile or overrides.
    entrypoint: flows/study.py:run_study
    work_pool: &gpu
      name: gpu
      work_queue_name: default

  - name: nightly
    description: Rerun Syn-2Cap at 02:00 UTC. The schedule starts paused.
    entrypoint: flows/study.py:run_study
    parameters:
      study: syn2cap
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC
        active: false
    work_pool: *gpu

  - name: erase
    description: Erase from your own adapter. It is written only if it passes the gate.
    entrypoint: flows/study.py:erase_own_adapter
    work_pool: *gpu

  - name: grid
    description: Spread seeds or settings over all workers, and gather the scores in one table.
    entrypoint: flows/sweep.py:sweep
    work_pool:
      name: gpu
      work_queue_name: sweeps
