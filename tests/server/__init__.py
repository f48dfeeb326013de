"""Tests that drive a running server."""
