"""What the reader knows of English. Nothing here depends on a graph."""
