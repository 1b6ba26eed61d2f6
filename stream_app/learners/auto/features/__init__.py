"""What the features of a vertex and of its neighbours say about its class."""
