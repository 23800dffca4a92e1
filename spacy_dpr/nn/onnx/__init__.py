"""The character encoders in ONNX Runtime, for prediction on a CPU.

Each window is run alone, on one thread. It needs no padding and stays in the core's cache, and
its int8 scales cannot depend on what else is in the batch.
"""
