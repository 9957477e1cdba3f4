"""What a world or a data set is like: facts, the graph, flaws and pictures. Nothing here is public, or prints."""
