"""List what programs may rely on: flags, Python names and the fields of events.

Run as a script under a release's code, it prints that release's list as JSON.
"""

import argparse
import dataclasses
import inspect
import json

import stream_app
from stream_app.cli.main import _parser
from stream_app.events.wire import json_schema


def flags(parser, command="spinestream"):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from flags(subparser, f"{command} {name}")
            continue
        value = "" if action.nargs == 0 else " VALUE"
        for flag in action.option_strings or [action.dest]:
            yield f"{command} {flag}{value}"
            for choice in action.choices or ():
                yield f"{command} {flag} {choice}"


def public_objects():
    """What the package exports, and the classes of the results that a predictor returns."""
    objects = {name: getattr(stream_app, name) for name in stream_app.__all__}
    predictor = stream_app.Predictor()
    for result in (predictor.counts(), predictor.explain_one(1)):
        objects[type(result).__name__] = type(result)
    return objects


def public_members(name, cls):
    return {
        f"{name}.{member}": getattr(cls, member)
        for member in vars(cls)
        if not member.startswith("_") or member == "__init__"
    }


def parameters(name, function):
    if not inspect.isroutine(function):
        return
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name} at {position})"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}=)"
        elif parameter.kind is parameter.VAR_KEYWORD:
            # It is annotated as `Unpack[SomeTypedDict]`, whose keys are the keywords.
            evaluated = inspect.signature(function, eval_str=True).parameters[parameter.name]
            [typed_dict] = evaluated.annotation.__args__
            for keyword in typed_dict.__annotations__:
                yield f"{name}({keyword}=)"


def python_names():
    for name, value in public_objects().items():
        yield name
        members = public_members(name, value) if inspect.isclass(value) else {name: value}
        yield from members
        if dataclasses.is_dataclass(value):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
        else:
            for member_name, member in members.items():
                yield from parameters(member_name, member)


def event_fields():
    for definition in json_schema()["$defs"].values():
        fields = definition.get("properties", {})
        name = fields["type"]["enum"][0] if "type" in fields else definition.get("title")
        yield from (f"event {name}.{field}" for field in fields)


def surface():
    return sorted({*flags(_parser()), *python_names(), *event_fields()})


if __name__ == "__main__":
    print(json.dumps(surface(), indent=0))
