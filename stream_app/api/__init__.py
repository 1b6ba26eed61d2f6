"""The engine for Python callers, who keep their own values for vertices and labels."""
