"""Find runs and files, and read byte ranges from them."""
from tbframe._storage import globs
