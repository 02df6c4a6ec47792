"""Reads `hopcheck.toml`."""

from checker.config.finder import FILE_NAME, find_config, load_config
from checker.config.settings import ClusterSetting, Config, Ignore, RuleSetting

__all__ = ["FILE_NAME", "ClusterSetting", "Config", "Ignore", "RuleSetting", "find_config", "load_config"]
