"""The output folder: fingerprints, verdicts, the lock and the live model."""

from tfx_linear.store.fingerprint import fingerprint
from tfx_linear.store.history import History, Record
from tfx_linear.store.output import Output
from tfx_linear.store.versions import CARD, Versions

__all__ = ["CARD", "History", "Output", "Record", "Versions", "fingerprint"]
