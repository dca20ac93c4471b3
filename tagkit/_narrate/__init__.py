"""Words about a graph: themes and cited answers, quoted from it or written by a model."""
