"""The pickers and the explorer. Importing a module of this package imports ipywidgets."""
