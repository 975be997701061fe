"""Queries that run for every message. Building a query's SQL costs several times as much as running it."""

import copy
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from pypika_tortoise.terms import Term, Tuple, ValueWrapper
from tortoise import connections
from tortoise.expressions import Expression, ResolveContext, ResolveResult

P = ParamSpec("P")
T = TypeVar("T")

_MOST_SHAPES = 128


def prepared(build: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """For a function that hands its arguments, unread, to `filter` or `update`. Its SQL is built once.

    An argument that is named after a field of the model is converted and checked as that field. Any other must be
    a plain value. A tuple stands for the values of an `__in`.
    """
    names = list(inspect.signature(build).parameters)

    @functools.lru_cache(_MOST_SHAPES)
    def compiled(dialect: str, *shapes: tuple[str, int | None]) -> _Compiled:
        blanks: Any = {name: _blank(name, shape) for name, shape in shapes}
        return _compile(build(**blanks))  # type: ignore[call-arg]

    @functools.wraps(build)
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        given = dict(zip(names, args, strict=False), **kwargs)
        database = connections.get("default")
        template = compiled(database.capabilities.dialect, *((name, _shape(value)) for name, value in given.items()))
        query = copy.copy(template.query)
        query._db, query.query = database, _Statement(template.sql, template.bound(given))
        result: T = await query._execute()
        return result

    return run


_SINGLE = -1


def _shape(value: object) -> int | None:
    """The SQL differs for None, which is `IS NULL`, and for each length of a tuple."""
    return None if value is None else len(value) if isinstance(value, tuple) else _SINGLE


@dataclass(frozen=True, slots=True)
class _Place:
    name: str
    index: int | None = None


class _Parameter(ValueWrapper):
    def get_sql(self, ctx: Any) -> str:
        return str(ctx.parameterizer.create_param(self.value).get_sql(ctx))


class _Blank(Expression):
    def __init__(self, term: Term) -> None:
        self._term = term

    def resolve(self, resolve_context: ResolveContext) -> ResolveResult:
        return ResolveResult(term=self._term)


def _blank(name: str, shape: int | None) -> object:
    if shape == _SINGLE:
        return _Blank(_Parameter(_Place(name)))
    if shape:
        return _Blank(Tuple(*(_Parameter(_Place(name, index)) for index in range(shape))))
    return None if shape is None else ()


@dataclass(frozen=True, slots=True)
class _Statement:
    """Stands in for the query builder, of which Tortoise asks only this when it runs a query."""

    sql: str
    values: list[object]

    def get_parameterized_sql(self) -> tuple[str, list[object]]:
        return self.sql, self.values


@dataclass(frozen=True, slots=True)
class _Compiled:
    query: Any
    sql: str
    values: list[object]

    def bound(self, given: Mapping[str, Any]) -> list[object]:
        return [self._value(each, given[each.name]) if isinstance(each, _Place) else each for each in self.values]

    def _value(self, place: _Place, value: Any) -> object:
        value = value if place.index is None else value[place.index]
        field = self.query.model._meta.fields_map.get(place.name)
        return field.to_db_value(value, None) if field else value


def _compile(query: Any) -> _Compiled:
    query._choose_db_if_not_chosen()
    query._make_query()
    sql, values = query.query.get_parameterized_sql()
    query._db = None
    return _Compiled(query, sql, values)
