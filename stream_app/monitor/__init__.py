"""Live views of output events. Nothing here knows where the events come from."""
