"""Download and run the sentence encoder, and cache its embeddings."""
