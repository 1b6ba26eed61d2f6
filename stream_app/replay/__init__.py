"""The engine without a broker: files as streams of events, and applying them."""
