"""What a build has still to do, from what the corpus holds and what earlier attempts left."""
