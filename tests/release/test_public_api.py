"""A program that follows a release's docs must keep working. The files in api/ pin the names that the docs show."""

import importlib
import inspect
import re
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Protocol

import click
import pytest

import camer_integrations
from camer_integrations.cli import main

PINNED = Path(__file__).with_name("api")
MODULES = {"core": "", "langchain": ".langchain", "llama_index": ".llama_index", "testing": ".testing"}


def parameters(name, function):
    """A line each, so that a new optional parameter only adds one. A positional one is pinned to its place."""
    yield f"{'async ' if inspect.iscoroutinefunction(function) else ''}{name}()"
    listed = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    for place, parameter in enumerate(listed):
        where = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{place}: "
        yield f"{name}({where}{parameter.name}{'' if parameter.default is parameter.empty else '=...'})"


def members(name, cls):
    yield from (
        f"class {name}({base.__name__})" for base in cls.__bases__ if "Options" not in base.__name__
    )  # internal
    if is_dataclass(cls):
        yield from (f"{name}.{field.name}" for field in fields(cls))
    elif issubclass(cls, tuple):
        yield from (f"{name}({place}: {field})" for place, field in enumerate(cls._fields))
    elif "__init__" in vars(cls) and Protocol not in cls.__bases__:
        yield from parameters(name, cls.__init__)
    ours = [base for base in cls.__mro__ if base.__module__.startswith("camer_integrations")]
    declared = {field for base in ours for field in inspect.get_annotations(base)}
    yield from (f"{name}.{field}" for field in getattr(cls, "model_fields", ()) if field in declared)
    for attribute, value in vars(cls).items():
        if attribute.startswith(("_", "model_", "test_")):
            continue
        if isinstance(value, property):
            yield f"{name}.{attribute}"
        elif inspect.isroutine(getattr(cls, attribute)):
            yield from parameters(f"{name}.{attribute}", getattr(cls, attribute))


def flags(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {option}" for option in [*parameter.opts, *parameter.secondary_opts])
        if parameter.envvar:
            yield f"{name} ${parameter.envvar}"
    if isinstance(command, click.Group):
        for child in command.list_commands(None):
            yield from flags(f"{name} {child}", command.get_command(None, child))


def documented_words():
    root = Path(__file__).parents[2]
    words = set(
        re.findall(r"\w+", " ".join(path.read_text("utf-8") for path in [root / "README.md", *root.glob("docs/*.md")]))
    )
    return words | {f"a{word}" for word in words} | {"class", "async"}  # every verb has an async twin


def documented(lines):
    words = documented_words()
    return {line for line in lines if words.issuperset(re.findall(r"[A-Za-z_]\w*", line))}


def surface(part):
    if part == "command":
        return sorted(flags("camer", main))
    module = importlib.import_module(f"camer_integrations{MODULES[part]}")
    public = {name: getattr(module, name) for name in module.__all__}
    describers = ((members if inspect.isclass(value) else parameters)(name, value) for name, value in public.items())
    return sorted({line for lines in describers for line in lines})


@pytest.mark.parametrize("part", [*MODULES, "command"])
def test_the_public_surface_is_the_pinned_one(part):
    pinned, present = set((PINNED / f"{part}.txt").read_text().splitlines()), set(surface(part))
    assert not pinned - present, "these were released, and must stay"
    assert not documented(present) - pinned, f"the docs show these, so pin them in api/{part}.txt"
    assert pinned == documented(pinned), "these are pinned, but the docs do not show them"


def test_importing_the_package_loads_no_model_and_no_framework():
    program = "import sys, camer_integrations; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "camer_integrations.engine" in loaded
    assert not {"torch", "onnxruntime", "langchain_core", "llama_index", "openai", "chromadb", "psycopg"} & set(loaded)


def test_no_module_imports_what_only_unix_has():
    sources = (path.read_text("utf-8") for path in Path(camer_integrations.__file__).parent.rglob("*.py"))
    assert not re.search(r"^\s*(import|from) (resource|fcntl|pwd|grp|termios)\b", "".join(sources), re.MULTILINE)
