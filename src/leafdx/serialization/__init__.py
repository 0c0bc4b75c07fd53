"""The model archive and the ONNX export."""
