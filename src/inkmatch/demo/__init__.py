"""Pictures that the project draws itself, for the demo, the tests and the benchmarks."""
