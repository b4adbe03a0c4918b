"""What carries a session to a page: a notebook's widget, or a file. Each has a script in page/."""
