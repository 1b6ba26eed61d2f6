"""The command line. A command's module imports numerical libraries and Faust inside `run`, so that help is quick."""
