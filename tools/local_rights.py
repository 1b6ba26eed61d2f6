"""Give the local broker's user the rights that `spinestream topics` lists."""

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from local_kafka import USER
from local_worker import until
from stream_app.kafka.client.topics import Right, Topics, rights

_ALLOW = AclPermissionType.ALLOW
_ALL = AclBindingFilter(
    ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY, _ALLOW
)


def grant(
    admin: AdminClient,
    topics: Topics,
    *commands: str,
    without: str | None = None,
    sources: tuple[str, ...] = (),
) -> None:
    """Replace the user's rights with those that some commands need, and Read on `sources`.

    The user gets no right on the topic or group named `without`.
    """
    needed = [right for right in rights(topics) if right.who in commands]
    needed.append(Right("worker", ("Read",), sources))
    bindings = {
        _binding(topics, name, operation)
        for right in needed
        for name in right.on
        if name != without
        for operation in right.operations
    }
    admin.delete_acls([_ALL])[_ALL].result()
    if bindings:
        for future in admin.create_acls(list(bindings)).values():
            future.result()
    until(lambda: set(admin.describe_acls(_ALL).result()) == bindings)


def _binding(topics: Topics, name: str, operation: str) -> AclBinding:
    return AclBinding(
        ResourceType.GROUP if name == topics.group else ResourceType.TOPIC,
        name,
        ResourcePatternType.LITERAL,
        f"User:{USER}",
        "*",
        AclOperation[operation.upper().replace("CONFIGS", "_CONFIGS")],
        _ALLOW,
    )
