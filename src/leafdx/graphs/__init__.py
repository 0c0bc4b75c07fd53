"""Building and executing ONNX graphs."""
