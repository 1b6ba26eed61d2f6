"""The fault harness behind tools/chaos."""
