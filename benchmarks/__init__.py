"""Speed beside peers, as ratios in one run. Run each as `python -m benchmarks.NAME`."""
