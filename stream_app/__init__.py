"""Online prediction of a graph's vertex labels."""
