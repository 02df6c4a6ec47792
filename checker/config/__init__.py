"""Reads `hopcheck.toml`."""

from checker.config.loading import FILE_NAME, load_config
from checker.config.settings import Config, Ignore, RuleSetting

__all__ = ["FILE_NAME", "Config", "Ignore", "RuleSetting", "load_config"]
