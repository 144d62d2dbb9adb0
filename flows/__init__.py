"""Prefect flows that run the stages which dvc.yaml declares."""
