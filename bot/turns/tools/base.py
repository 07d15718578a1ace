"""A station tool is a pydantic model: its docstring describes it, its fields are the input, `run` does it."""

import hashlib
import inspect
import json
from abc import abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, PrivateAttr, ValidationError
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from bot.domain.contexts import ToolContext
from bot.domain.errors import StationError
from bot.engine.contract import Call, CardFacts, StationTool, ToolError
from bot.workspace.rules import STATION

if TYPE_CHECKING:  # `check` imports a plugin's tools, and must not wait for the database's libraries.
    from bot.turns.context import TurnContext

_REPEATED = (
    "You have made this very call before, with this same result. "
    "If nothing else is left to do, answer now in plain words, with what you have, and call no tool."
)


class Tool(BaseModel):
    """A tool that agents can call, as `mcp__station__<the class's name in snake case>`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    _approved_card: CardFacts | None = PrivateAttr(None)

    @abstractmethod
    async def run(self, context: "TurnContext") -> str:
        """Do it, and return what the model is to read. Raise `ToolError` to refuse with a reason."""

    async def describe_card(self, context: "TurnContext") -> CardFacts | None:
        """Look up what an approver should see beside this call. It runs unapproved, so it must only read.

        It is asked again after a yes, and different facts get a new card. Raise `ToolError` to refuse a call
        that could not work, and nobody is asked.
        """
        return None

    @property
    def approved_card(self) -> CardFacts | None:
        """In `run`, the facts that were approved: act on their `pin` alone. None if nobody was asked."""
        return self._approved_card

    def key(self, context: ToolContext) -> str:
        """Return a key that is equal for an equal call in the same turn, however often that is resumed."""
        call = f"{type(self).__name__}{self.model_dump_json()}"
        return f"{context.turn_id}:{hashlib.sha256(call.encode()).hexdigest()[:24]}"

    @classmethod
    def offers(cls, context: "TurnContext") -> list[StationTool]:
        """Return what a turn is offered. A tool that is of no use in some turns leaves itself out here."""
        return [cls.offered_in(context)]

    @classmethod
    def offered_in(cls, context: "TurnContext", **fixed: object) -> StationTool:
        """Bind the tool to a turn, with some of its input already given."""
        name = to_snake(cls.__name__)
        answered: set[tuple[str, int]] = set()  # Each call, with a hash of its answer.

        def parsed(arguments: Mapping[str, Any]) -> Tool:
            redacted = context.secrets.redact(json.dumps({**arguments, **fixed}, ensure_ascii=False))
            try:
                return cls.model_validate(json.loads(redacted))
            except ValidationError as error:
                faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
                raise ToolError("; ".join(faults)) from None

        async def describe_card(arguments: Mapping[str, Any]) -> CardFacts | None:
            return await parsed(arguments).describe_card(context)

        async def run(arguments: Mapping[str, Any]) -> str:
            await context.db.write(context.attempt.lock_rows)
            call = parsed(arguments)
            call._approved_card = context.approved.get(Call("", STATION + name, arguments).identity)
            try:  # A validation error in here is a fault of the tool's own, and not of its input.
                answer = await call.run(context)
            except StationError as error:
                raise ToolError(str(error)) from None
            if not isinstance(answer, str):
                raise TypeError(f"{cls.__name__}.run returned {type(answer).__name__}, and must return text.")
            if (outcome := (call.model_dump_json(), hash(answer))) in answered:
                return f"{answer}\n\n{_REPEATED}"
            answered.add(outcome)
            return answer

        description = " ".join(inspect.cleandoc(cls.__doc__ or "").split())
        describes = describe_card if describes_card(cls) else None
        return StationTool(name, description, schema_of(cls), run, describes)


def describes_card(tool: type[Tool]) -> bool:
    return tool.describe_card is not Tool.describe_card


class _Terse(GenerateJsonSchema):
    """Writes schemas that say nothing twice, since every request carries them."""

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
