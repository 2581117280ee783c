"""The command line, and what only it needs: the demo, reports and benchmarks."""
