"""How fast stored samples, catalogs and embeddings are read."""
