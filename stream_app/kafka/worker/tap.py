from stream_app.kafka.worker.inbox import Inbox as Tap  # noqa: F401
