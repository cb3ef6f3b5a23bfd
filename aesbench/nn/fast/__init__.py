"""The machinery behind the toolkit's speed: compiled kernels and CUDA graphs. No model imports it."""
