"""What the sandbox can import: the standard library, the pinned set and a workspace's own packages."""

from citebag.code.environment.environment import Environment

__all__ = ["Environment"]
