"""What every benchmark is given."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    scale: float
    rounds: int
    seed: int
    folder: Path  # Empty, the benchmark's own, and removed afterwards.
    reuse_duckdb: bool
