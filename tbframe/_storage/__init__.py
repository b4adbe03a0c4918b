"""Find runs and files, and read byte ranges from them."""
