"""What mixing needs beside the order of samples: negatives, and room for a shard on disk."""
