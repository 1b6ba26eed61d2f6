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
from stream_app.kafka.topics import Right, Topics, rights

_ALLOW = AclPermissionType.ALLOW
_ALL = AclBindingFilter(ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY, _ALLOW)


def grant(
    admin: AdminClient, topics: Topics, *commands: str, without: str | None = None, sources: tuple[str, ...] = ()
) -> None:
    """Leave the user only the rights that some commands need, none on `without`, and those to read `sources`."""
    needed = [*(right for right in rights(topics) if right.who in commands), Right("worker", ("Read",), sources)]
    wanted = {
        AclBinding(
            ResourceType.GROUP if name == topics.group else ResourceType.TOPIC,
            name,
            ResourcePatternType.LITERAL,
            f"User:{USER}",
            "*",
            AclOperation[operation.upper().replace("CONFIGS", "_CONFIGS")],
            _ALLOW,
        )
        for right in needed
        for name in right.on
        if name != without
        for operation in right.operations
    }
    admin.delete_acls([_ALL])[_ALL].result()
    for future in admin.create_acls(list(wanted)).values() if wanted else ():
        future.result()
    until(lambda: set(admin.describe_acls(_ALL).result()) == wanted)
