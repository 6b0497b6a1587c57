"""The recipe of the shipped weights: `python -m training DATA OUT.safetensors`."""
