"""A server on the official SDK, which asks its question in whichever way the revision has."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, ListRoots, MCPServer, Resolve
from mcp.types import ListRootsResult
from pydantic import BaseModel

shop = MCPServer("shop")
payments: list[int] = []


class Address(BaseModel):
    city: str
    floor: int = 0


def ask_address() -> Elicit[Address]:
    return Elicit("Where to?", Address)


def ask_roots() -> ListRoots:
    return ListRoots()


@shop.tool()
def pay(amount: int) -> list[int]:
    """Pays, and returns every payment so far."""
    payments.append(amount)
    return payments


@shop.tool()
def ship(item: str, address: Annotated[Address, Resolve(ask_address)]) -> str:
    return f"{item} to {address.city}, floor {address.floor}"


@shop.tool()
def ship_folder(
    address: Annotated[Address, Resolve(ask_address)],
    roots: Annotated[ListRootsResult, Resolve(ask_roots)],
) -> str:
    return f"{roots.roots[0].uri} to {address.city}"


@shop.tool()
def jam() -> str:
    raise RuntimeError("the till is jammed")


if __name__ == "__main__":
    shop.run()
