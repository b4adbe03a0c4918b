"""Write a selection of some logs as new event files, record by record."""

from tbframe._copy.copier import copy_logs
from tbframe._copy.selection import Kinds, Rename, Request

__all__ = ["Kinds", "Rename", "Request", "copy_logs"]
