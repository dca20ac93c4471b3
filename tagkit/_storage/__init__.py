"""Where assertions are kept: segments under a manifest, and the index derived from them."""
