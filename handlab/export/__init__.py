"""A network as one ONNX file."""
