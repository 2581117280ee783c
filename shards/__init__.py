"""The corpus format: storage, records, writing, committing, sample order and verification."""
