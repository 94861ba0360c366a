"""Accuracy and speed, each beside its baselines. Run each as `python -m benchmarks.NAME`."""
