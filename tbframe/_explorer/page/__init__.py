"""The explorer's front end: its JavaScript and styles, and the Python that talks to it."""
