"""One partition of a topic, in memory."""

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.kafka.writer import Records


class Log:
    def __init__(self, topic: str, number: int) -> None:
        self.partition = TopicPartition(topic, number)
        self.records: list[ConsumerRecord] = []
        self.first = self.end = self.committed = 0

    def append(self, records: Records) -> None:
        for key, value in records:
            sizes = len(key or b""), len(value or b"")
            self.records.append(
                ConsumerRecord(*self.partition, self.end, self.end + 1, 0, key, value, None, *sizes, ())
            )
            self.end += 1

    def fetch(self, offset: int, most: int) -> list[ConsumerRecord]:
        """Of a log that is not compacted."""
        assert offset >= self.first, f"retention took offset {offset} of {self.partition}, which is still needed"
        return self.records[offset - self.first : offset - self.first + most]

    def trim(self, offset: int) -> bool:
        """Delete what lies before an offset, and say whether that was anything."""
        if offset <= self.first:
            return False
        del self.records[: offset - self.first]
        self.first = offset
        return True

    def compact(self, offset: int) -> bool:
        """Before an offset, keep only the last record of each key, and no deletion. Say whether any record went."""
        last, before = {record.key: record for record in self.records if record.offset < offset}, len(self.records)
        self.records = [
            record
            for record in self.records
            if record.offset >= offset or (last[record.key] is record and record.value is not None)
        ]
        return len(self.records) < before

    def table(self) -> dict[bytes, bytes]:
        latest = {record.key: record.value for record in self.records}
        return {key: value for key, value in latest.items() if value is not None}
