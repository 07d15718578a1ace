"""A mypy plugin that keeps every package but `bot.tasks` from querying or changing tasks' rows.

It goes by types, so it tells `task.worker = ...` from `post.worker = ...`. Reading a row's fields is free.
"""

from collections.abc import Callable, Iterator

from mypy.errorcodes import ErrorCode
from mypy.plugin import AttributeContext, FunctionContext, MethodContext, Plugin
from mypy.types import FunctionLike, Instance, Type, UnionType, get_proper_type

ROWS = {f"bot.store.tables.{name}" for name in ("Task", "Turn", "Mail", "Approval")}
OWNERS = ("bot.tasks", "bot.store.tables", "bot.compat")
DATABASE = ("sqlalchemy.", "sqlmodel.", "bot.store.database.Tx.")

CODE = ErrorCode("task-rows", "Only bot.tasks queries or changes tasks' rows", "General")

Context = AttributeContext | FunctionContext | MethodContext


class TaskRows(Plugin):
    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        return _check_assignment if _is_member(fullname) else None

    def get_class_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        return _check_column if _is_member(fullname) else None

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        if fullname in ROWS:
            return _check_creation
        return _check_arguments if fullname.startswith(DATABASE) or fullname == "builtins.setattr" else None

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        if _is_member(fullname) and fullname.endswith(".sqlmodel_update"):
            return _check_creation
        return _check_arguments if fullname.startswith(DATABASE) else None


def plugin(version: str) -> type[Plugin]:
    return TaskRows


def _is_member(fullname: str) -> bool:
    return fullname.rpartition(".")[0] in ROWS


def _check_assignment(context: AttributeContext) -> Type:
    if context.is_lvalue:
        _refuse(context, "change")
    return context.default_attr_type


def _check_column(context: AttributeContext) -> Type:
    _refuse(context, "query")
    return context.default_attr_type


def _check_creation(context: FunctionContext | MethodContext) -> Type:
    _refuse(context, "make")
    return context.default_return_type


def _check_arguments(context: FunctionContext | MethodContext) -> Type:
    if any(name in ROWS for types in context.arg_types for each in types for name in _classes_in(each)):
        _refuse(context, "query or change")
    return context.default_return_type


def _classes_in(type: Type) -> Iterator[str]:
    """Yield the classes that a value is, is an instance of, or is a plain collection of."""
    proper = get_proper_type(type)
    if isinstance(proper, FunctionLike) and proper.is_type_obj():
        yield proper.type_object().fullname
    elif isinstance(proper, UnionType):
        yield from (name for item in proper.items for name in _classes_in(item))
    elif isinstance(proper, Instance):
        yield proper.type.fullname
        if proper.type.has_base("typing.Iterable"):
            yield from (name for argument in proper.args for name in _classes_in(argument))


def _refuse(context: Context, verb: str) -> None:
    module = context.api.tree.fullname  # type: ignore[attr-defined]
    if not any(module == owner or module.startswith(f"{owner}.") for owner in OWNERS):
        message = f"Only bot.tasks may {verb} tasks, turns, mail and approvals. Add a function there."
        context.api.fail(message, context.context, code=CODE)
