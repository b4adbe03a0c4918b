"""What carries a session to a page: a notebook's widget, a file, or HTTP."""
