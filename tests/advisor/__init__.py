"""Tests of `kyanite init` and `kyanite recommend`, through the command line."""
