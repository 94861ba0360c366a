"""The speed benchmark is run by hand, so these tell at once when the product has outgrown it."""

from benchmarks.speed import commands, routes


def test_every_command_is_timed():
    assert commands.left_out() == set()


def test_every_route_and_page_is_timed():
    assert routes.left_out() == set()
