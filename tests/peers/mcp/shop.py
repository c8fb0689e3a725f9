"""A server on the official SDK, which asks its question in whichever way the revision has."""

import time
from types import SimpleNamespace
from typing import Annotated

from mcp.server import request_state
from mcp.server.mcpserver import Elicit, ListRoots, MCPServer, Resolve
from mcp.types import ListRootsResult
from pydantic import BaseModel, ConfigDict

shop = MCPServer("shop")
payments: list[int] = []


class Address(BaseModel):
    city: str
    floor: int = 0


class Refund(BaseModel):
    """It refers to itself, so its schema's root is a `$ref`."""

    model_config = ConfigDict(extra="forbid")
    status: str
    earlier: "Refund | None" = None


class Login(BaseModel):
    password: str


def ask_login() -> Elicit[Login]:
    return Elicit("Sign in", Login)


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
def refund(amount: int) -> Refund:
    return Refund(status="refunded", earlier=Refund(status="asked"))


@shop.tool()
def sign_in(login: Annotated[Login, Resolve(ask_login)]) -> str:
    return f"signed in with {login.password}"


@shop.tool()
def skip_an_hour() -> None:
    """Sets the clock by which a `requestState` expires."""
    request_state.time = SimpleNamespace(time=lambda: time.time() + 3600)


@shop.tool()
def jam() -> str:
    raise RuntimeError("the till is jammed")


if __name__ == "__main__":
    print("The shop is open", flush=True)
    shop.run()
