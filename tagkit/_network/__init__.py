"""The graph as a network: walks, paths, centrality and communities."""
