"""A station tool is a pydantic model: its docstring describes it, its fields are the input, `run` does it."""

import hashlib
import inspect
import json
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from bot.domain.errors import StationError
from bot.engine.contract import StationTool, ToolError
from bot.turns.lifecycle import Shift
from bot.turns.standing import Standing
from bot.turns.station import Station


@dataclass(frozen=True)
class Context:
    station: Station
    shift: Shift
    standing: Standing


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @abstractmethod
    async def run(self, context: Context) -> str: ...

    def key(self, context: Context) -> str:
        """Equal for an equal call in the same turn, however often that turn is resumed."""
        call = f"{type(self).__name__}{self.model_dump_json()}"
        return f"{context.shift.turn.id}:{hashlib.sha256(call.encode()).hexdigest()[:24]}"

    @classmethod
    def offers(cls, context: Context) -> list[StationTool]:
        """A tool that is of no use in some turns leaves itself out here."""
        return [cls.offered_in(context)]

    @classmethod
    def offered_in(cls, context: Context, **fixed: object) -> StationTool:
        async def run(arguments: Mapping[str, Any]) -> str:
            redacted = context.station.secrets.redact(json.dumps({**arguments, **fixed}, ensure_ascii=False))
            await context.station.db.write(context.shift.hold)
            try:
                return await cls.model_validate(json.loads(redacted)).run(context)
            except ValidationError as error:
                faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
                raise ToolError("; ".join(faults)) from None
            except StationError as error:
                raise ToolError(str(error)) from None

        description = " ".join(inspect.cleandoc(cls.__doc__ or "").split())
        return StationTool(to_snake(cls.__name__), description, schema_of(cls), run)


class _Terse(GenerateJsonSchema):
    """Every request carries these schemas, so they say nothing twice."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


@cache
def schema_of(tool: type[BaseModel]) -> dict[str, Any]:
    schema = tool.model_json_schema(schema_generator=_Terse)
    return {key: value for key, value in schema.items() if key not in ("title", "description")}
