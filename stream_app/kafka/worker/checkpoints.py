from stream_app.kafka.checkpoints import Checkpoints  # noqa: F401
