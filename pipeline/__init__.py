"""Videos to corpus: inputs, decoding, shots, tracking, clips and mixing. Never imports torch."""
