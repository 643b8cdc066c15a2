"""The version of SonarFuse."""

__version__ = "0.1.0"
