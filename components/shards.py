"""The former place of `data/shards.py`, until its last importers have moved."""

from tfx_linear.data.shards import *  # noqa: F403
