"""Other samplers of the same models, measured beside samplerd."""
