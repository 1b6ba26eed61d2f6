"""What programs may rely on, as JSON: flags, Python names and events. Run under a release, it prints that one's."""

import argparse
import dataclasses
import inspect
import json

import stream_app
from stream_app.cli.main import _parser
from stream_app.events.wire import json_schema


def flags(parser, command=""):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from flags(inner, f"{command} {name}")
        else:
            for flag in action.option_strings or [action.dest]:
                yield f"spinestream{command} {flag}{' VALUE' * (action.nargs != 0)}"
                yield from (f"spinestream{command} {flag} {choice}" for choice in action.choices or ())


def python_names():
    results = {
        kind.__name__: kind
        for kind in map(type, (stream_app.Predictor().counts(), stream_app.Predictor().explain_one(1)))
    }
    for name, value in ({name: getattr(stream_app, name) for name in stream_app.__all__} | results).items():
        yield name
        members = {name: value}
        if inspect.isclass(value):
            own = (member for member in vars(value) if not member.startswith("_") or member == "__init__")
            members = {f"{name}.{member}": getattr(value, member) for member in own}
            yield from members
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
            continue
        for where, member in members.items():
            for place, parameter in enumerate(
                inspect.signature(member).parameters.values() if inspect.isroutine(member) else ()
            ):
                if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                    yield f"{where}({parameter.name} at {place})"
                elif parameter.kind is parameter.KEYWORD_ONLY:
                    yield f"{where}({parameter.name}=)"
                elif parameter.kind is parameter.VAR_KEYWORD:
                    options = inspect.signature(member, eval_str=True).parameters[parameter.name].annotation.__args__[0]
                    yield from (f"{where}({keyword}=)" for keyword in options.__annotations__)


def event_fields():
    for definition in json_schema()["$defs"].values():
        fields = definition.get("properties", {})
        name = fields["type"]["enum"][0] if "type" in fields else definition.get("title")
        yield from (f"event {name}.{field}" for field in fields)


def surface():
    return sorted({*flags(_parser()), *python_names(), *event_fields()})


if __name__ == "__main__":
    print(json.dumps(surface(), indent=0))
