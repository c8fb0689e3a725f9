"""The package's shape: no import circle, and generated types that keep their released form."""

import ast
import dataclasses
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import interlog
from interlog import events, forms, replies, views

SOURCE = Path(interlog.__file__).parent.parent


def module_name(file):
    return ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


def imports(file, modules):
    """Every import counts, also one inside a function or under `TYPE_CHECKING`."""
    package = ".".join(file.parent.relative_to(SOURCE).parts)
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{base}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else base for name in names)


def test_the_modules_form_no_import_circle():
    files = {module_name(file): file for file in SOURCE.glob("interlog/**/*.py")}
    graph = {name: set(imports(file, files)) & files.keys() for name, file in files.items()}
    order = list(TopologicalSorter(graph).static_order())  # Raises an error that names any circle.
    assert order.index("interlog._replay") < order.index("interlog._turn") < order.index("interlog")


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (events, "Action Capture Channel Rating EventData NewEvent PermissionOption QuestionKind"),
        (forms, "Choice Field Form QuestionKind"),
        (replies, "AppendResult Approval Erasure FeedItem Lookup SessionInfo Tool"),
        (views, "Change Event Guidance Part PartState Ruling Settings TextDelta TurnInfo Update View"),
    ],
)
def test_released_types_are_where_they_were(module, names):
    assert set(names.split()) <= vars(module).keys()


def test_generated_types_have_the_released_defaults():
    view = views.View(session="s")
    assert (view.last_seq, view.parts, view.settings.capture) == (0, [], "full")
    assert set(dataclasses.asdict(events.SessionConfigured()).values()) == {None}
    with pytest.raises(TypeError, match="'ok'"):
        events.ToolEnded(part=2)
