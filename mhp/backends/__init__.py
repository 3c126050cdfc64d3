"""Backends run the network: ONNX Runtime on a CPU, and torch on any device."""
