"""The registered Thinc architectures: the encoders, and the model that puts a GCRF on one."""
