"""One partition of a topic, in memory."""

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.kafka.client.writer import Records


class Log:
    def __init__(self, topic: str, number: int) -> None:
        self.partition = TopicPartition(topic, number)
        self.records: list[ConsumerRecord] = []
        self.trimmed: list[ConsumerRecord] = []  # what retention has deleted
        self.first = 0
        self.end = 0
        self.committed = 0  # the consumer group's offset

    def append(self, records: Records) -> None:
        for key, value in records:
            record = ConsumerRecord(
                topic=self.partition.topic,
                partition=self.partition.partition,
                offset=self.end,
                timestamp=self.end + 1,
                timestamp_type=0,
                key=key,
                value=value,
                checksum=None,
                serialized_key_size=len(key or b""),
                serialized_value_size=len(value or b""),
                headers=(),
            )
            self.records.append(record)
            self.end += 1

    def fetch(self, offset: int, most: int) -> list[ConsumerRecord]:
        """Up to `most` records from an offset on. The log must not have been compacted."""
        assert offset >= self.first, (
            f"retention took offset {offset} of {self.partition}, which is still needed"
        )
        return self.records[offset - self.first : offset - self.first + most]

    def trim(self, offset: int) -> bool:
        """Delete what lies before an offset, and say whether that was anything."""
        if offset <= self.first:
            return False
        self.trimmed += self.records[: offset - self.first]
        del self.records[: offset - self.first]
        self.first = offset
        return True

    def compact(self, offset: int) -> bool:
        """Before an offset, keep only the last record of each key, and no deletion.

        Say whether any record went.
        """
        last = {record.key: record for record in self.records if record.offset < offset}
        before = len(self.records)
        self.records = [
            record
            for record in self.records
            if record.offset >= offset or (last[record.key] is record and record.value is not None)
        ]
        return len(self.records) < before

    def table(self) -> dict[bytes, bytes]:
        """The latest value of each key that has not been deleted."""
        latest = {record.key: record.value for record in self.records}
        return {key: value for key, value in latest.items() if value is not None}
